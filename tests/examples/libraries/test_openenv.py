import pytest
from fastapi.testclient import TestClient

from maumau_agents import TextEnv

pytestmark = pytest.mark.usefixtures("language_models_on_path")


def send(session, kind, **data):
    session.send_json({"type": kind} | ({"data": data} if data else {}))
    return session.receive_json()["data"]


def test_two_sessions_play_their_own_matches_as_the_text_environment_does():
    from openenv_server import make_app

    with (
        TestClient(make_app()) as server,
        server.websocket_connect("/ws") as first,
        server.websocket_connect("/ws") as second,
    ):
        sessions, envs = [first, second], [TextEnv("prsi"), TextEnv("prsi")]
        answers = [send(session, "reset", seed=seed) for seed, session in enumerate(sessions)]
        for seed, (session, env, answer) in enumerate(zip(sessions, envs, answers, strict=True)):
            (text, info), over = env.reset(seed=seed), False
            assert answer["observation"]["text"] == text
            while not over:
                reply = f"Move: {info['legal_moves'][0]}" if info["replies"] else "Hm."
                text, reward, over, _, info = env.step(reply)
                answer = send(session, "step", message=reply)
                assert answer["observation"] == {"text": text, "metadata": info}
                assert (answer["reward"], answer["done"]) == (reward, over)
            assert abs(reward) == 1 and info["unusable_replies"] == 1
            assert send(session, "state") == {"episode_id": None, "step_count": info["replies"]}
            assert "reset()" in send(session, "step", message="DRAW")["message"]
