"""A plain model of docs/rules.md that shares no code with the engine.

A match is written as a story: each `yield` asks a player to choose, and receives the action.
"""

from collections import Counter

WISHES = [32, 33, 34, 35]
DRAW, PASS, MAU, MAU_MAU, CATCH = 36, 37, 38, 39, 40
SEVEN, EIGHT, NINE, JACK = 0, 1, 2, 4
RANKS = ["7", "8", "9", "10", "J", "Q", "K", "A"]


def suit(card):
    return card // 8


def rank(card):
    return card % 8


def is_a(card, rank_name):
    return RANKS[rank(card)] == rank_name


def whole_deck(rules):
    cards = range(8 * rules.num_suits)
    return [card for card in cards if RANKS[rank(card)] in rules.ranks]


class Reference:
    """One match. `chance` supplies the orders: `.deck(round_number)` and `.shuffle(cards)`."""

    def __init__(self, rules, dealer, chance):
        self.rules, self.dealer, self.chance = rules, dealer, chance
        self.seats = range(rules.num_players)
        self.scores = [0 for _ in self.seats]
        self.rounds_played = self.redeals = 0
        self.winner = self.last_round = None
        self.rewards = {"win": [0 for _ in self.seats], "points": [0 for _ in self.seats]}
        self.seen = Counter()  # Which rare rules this match has reached.
        self._story = self.match()
        next(self._story)

    def step(self, action):
        assert action in self.legal
        self._story.send(action)

    def ask(self, seat, phase, actions):
        self.mover, self.phase, self.legal = seat, phase, sorted(actions)
        action = yield
        self.announce(seat, "plays", action)
        return action

    def announce(self, seat, verb, what, secret=False):
        """Each seat notes who, counted from itself, did what."""
        for witness in self.seats:
            place = (seat - witness) % len(self.seats)
            self.recalls[witness].append((place, verb, None if secret and place else what))

    def is_wild(self, card):
        return is_a(card, self.rules.wild_rank)

    def points(self, cards):
        return sum(self.rules.card_points[rank(card)] for card in cards)

    def after(self, seat, steps=1):
        return (seat + steps * self.direction) % len(self.seats)

    def from_dealers_left(self):
        return [(self.dealer + 1 + place) % len(self.seats) for place in self.seats]

    # The match and its rounds

    def match(self):
        while True:
            winner, blocked = yield from self.round()
            self.score(winner, blocked)
            if self.winner is not None:
                self.owner = None
                yield from self.ask(None, "over", [])
            self.dealer = (self.dealer + 1) % len(self.seats)

    def round(self):
        self.deal()
        player = self.after(self.dealer)
        if self.rules.start_card_acts:
            self.owner = self.dealer
            self.reverse_on_nine()
            player = yield from self.power(self.dealer)
        while self.turn < self.rules.max_round_turns:
            self.turn, self.owner = self.turn + 1, player
            limit = self.rules.free_stocks
            self.endgame = limit is not None and self.run_outs >= limit
            card = yield from self.choose_card(player)
            if card is None:
                player = self.after(player)
                continue
            self.lay(player, card)
            yield from self.call_and_catch(player)
            if not self.hands[player]:
                return player, False
            player = yield from self.power(player)
        self.seen["blocked round"] += 1
        if self.redeals < self.rules.max_redeals:
            self.redeals += 1
            self.seen["round dealt again"] += 1
            return None, True
        self.seen["redeals used up"] += self.redeals > 0
        totals = [self.points(hand) for hand in self.hands]
        self.seen["tie in a blocked round"] += totals.count(min(totals)) > 1
        return min(self.from_dealers_left(), key=totals.__getitem__), True

    def deal(self):
        self.stock = list(self.chance.deck(self.rounds_played))
        assert sorted(self.stock) == whole_deck(self.rules)
        self.hands = [set() for _ in self.seats]
        for seat in self.from_dealers_left() * self.rules.hand_size:
            self.hands[seat].add(self.stock.pop(0))
        self.discard = [self.stock.pop(0)]
        self.suit = suit(self.discard[-1])
        self.direction, self.debt, self.turn = 1, 0, 0
        self.run_outs, self.endgame = 0, False
        self.calls = [None for _ in self.seats]
        self.drawn, self.facing_skip = None, False
        self.recalls = [[(0, "gets", card) for card in sorted(hand)] for hand in self.hands]
        self.announce(self.dealer, "turns up", self.discard[-1])

    def score(self, winner, blocked):
        top, losers = self.discard[-1], len(self.seats) - 1
        doubled = self.rules.jack_finish_doubles and self.is_wild(top) and not blocked
        self.seen["doubled round"] += doubled
        losses = [self.points(hand) * (2 if doubled else 1) for hand in self.hands]
        losses = [0 if winner in (None, seat) else losses[seat] for seat in self.seats]
        self.rounds_played += 1
        self.last_round = {
            "winner": winner,
            "points": sum(losses),
            "hands": tuple(tuple(sorted(hand)) for hand in self.hands),
            "last_card": top,
            "blocked": blocked,
            "endgame": self.endgame,
        }
        self.rewards["points"] = [-loss / 150 for loss in losses]
        if winner is None:
            return
        self.scores[winner] += sum(losses)
        self.rewards["points"][winner] = sum(losses) / 150
        if self.scores[winner] >= self.rules.target_score:
            self.winner = winner
            self.rewards["win"] = [1 if seat == winner else -1 / losers for seat in self.seats]

    # A turn

    def fits(self, card):
        top = self.discard[-1]
        if self.is_wild(card):
            return self.rules.jack_on_jack or not self.is_wild(top)
        return suit(card) == self.suit or rank(card) == rank(top)

    def choose_card(self, player):
        """Everything before a card is laid. Returns that card, or None."""
        hand = self.hands[player]
        if self.facing_skip:
            counters = [card for card in hand if is_a(card, self.rules.skip_rank)]
            action = yield from self.ask(player, "turn", [*counters, PASS])
            self.facing_skip = False
            self.seen["skip taken" if action == PASS else "skip handed on"] += 1
            return None if action == PASS else action
        if self.debt:
            sevens = [card for card in hand if rank(card) == SEVEN and self.rules.stack_sevens]
            action = yield from self.ask(player, "turn", [*sevens, DRAW])
            if action != DRAW:
                return action
            self.seen["debt above eight"] += self.debt > 8
            self.seen["forgiven debt"] += len(self.take(player, self.debt)) < self.debt
            self.debt = 0
            if not self.rules.play_after_debt:
                return None
        fitting = [card for card in hand if self.fits(card)]
        free = self.rules.free_draw and not self.endgame
        if not self.stock and len(self.discard) == 1:
            self.seen["forced card" if fitting else "forced pass"] += 1
            action = yield from self.ask(player, "turn", fitting or [PASS])
        elif fitting and not free:
            self.seen["no draw in the endgame"] += self.rules.free_draw
            action = yield from self.ask(player, "turn", fitting)
        else:
            action = yield from self.ask(player, "turn", [*fitting, DRAW])
        if action == DRAW:
            (card,) = self.take(player, 1)
            if not self.rules.play_drawn:
                return None
            self.drawn, choices = card, [PASS]
            if self.fits(card):
                choices = [card, PASS] if free else [card]
                self.seen["forced drawn card"] += PASS not in choices
            action = yield from self.ask(player, "drawn", choices)
            self.drawn = None
        return None if action == PASS else action

    def take(self, player, count):
        taken, before = [], self.run_outs
        for _ in range(count):
            if not self.stock and len(self.discard) > 1:
                self.seen["reshuffle"] += 1
                *under, top = self.discard
                self.stock, self.discard = list(self.chance.shuffle(under)), [top]
                assert sorted(self.stock) == sorted(under)
                for recall in self.recalls:
                    recall.append("reshuffle")
            if self.stock:
                taken.append(self.stock.pop(0))
                self.run_outs += not self.stock
                self.announce(player, "gets", taken[-1], secret=True)
                self.calls[player] = None
        self.seen["two run-outs in one draw"] += self.run_outs - before > 1
        self.hands[player].update(taken)
        return taken

    # After a card is played

    def lay(self, player, card):
        self.hands[player].remove(card)
        self.discard.append(card)
        self.suit = suit(card)
        self.reverse_on_nine()

    def reverse_on_nine(self):
        if rank(self.discard[-1]) == NINE and self.rules.nine_reverses and len(self.seats) > 2:
            self.direction = -self.direction

    def call_and_catch(self, player):
        hand = self.hands[player]
        if not self.rules.mau_calls:
            return
        if len(hand) == 1:
            holds_jack = self.is_wild(*hand)
            if self.rules.auto_calls:
                call = MAU_MAU if holds_jack else MAU
                self.announce(player, "plays", call)
            else:
                calls = [PASS, MAU, MAU_MAU] if holds_jack else [PASS, MAU]
                call = yield from self.ask(player, "call", calls)
            if call == PASS:
                yield from self.catch(player, "caught silent")
            else:
                self.calls[player] = call
        elif not hand and self.is_wild(self.discard[-1]) and self.calls[player] != MAU_MAU:
            yield from self.catch(player, "caught on a Jack")

    def catch(self, offender, slip):
        for steps in range(1, len(self.seats)):
            if (yield from self.ask(self.after(offender, steps), "catch", [PASS, CATCH])) == CATCH:
                self.seen[slip] += 1
                self.seen["forgiven penalty"] += len(self.take(offender, 2)) < 2
                return
        self.seen["slip let go"] += 1

    def power(self, player):
        """The top card's power. Returns who plays next."""
        top = self.discard[-1]
        if rank(top) == SEVEN:
            self.debt += self.rules.seven_draws
        if self.is_wild(top):
            wishes = WISHES[: self.rules.num_suits]
            self.suit = wishes.index((yield from self.ask(player, "wish", wishes)))
        if is_a(top, self.rules.again_rank):
            self.seen["another turn" if self.turn else "the dealer begins"] += 1
            return player
        if is_a(top, self.rules.skip_rank):
            if not self.rules.counter_skip:
                return self.after(player, 2)
            self.facing_skip = True
        return self.after(player)
