from .playing.arena import BotError as BotError
