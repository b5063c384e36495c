from .playing.failures import BotError as BotError
