#!/bin/sh
# Trains champion-v2 for two players into runs/v2. Run it again, and it goes on where it stopped.
# An opponent that stands several times is met that much more often.
set -e

# A league that starts from the hoarder.
maumau train --out runs/base --resume --start-from hoarder-v1 --steps 64000000 \
    --opponent league champion-v1 greedy hoarder-v1 \
    --belief-width 128 --attack-share 0 --pool-share 0.35 --openings 0.1 --haste 0 --learn-share 0.3 \
    --optimiser adam --learning-rate 0.001 --entropy 0.05 --final-entropy 0.02 --seed 1

# An attack that learns to stall, and a league that meets it.
maumau exploit runs/base --out runs/stall --resume --start-from runs/base --steps 14000000 \
    --matches 10000
maumau train --out runs/second --resume --start-from runs/base --steps 140000000 \
    --opponent league champion-v1 champion-v1 champion-v1 greedy greedy hoarder-v1 runs/stall \
    --belief-width 128 --attack-share 0.2 --pool 4 --pool-share 0.5 --openings 0.1 \
    --learning-rate 0.005 --entropy 0.05 --final-entropy 0.02 --seed 2

# A longer attack, and a league that meets both.
maumau exploit runs/second --out runs/long --resume --start-from runs/second --steps 49000000 \
    --matches 10000 --seed 2026
maumau train --out runs/third --resume --start-from runs/second --steps 200000000 \
    --opponent league champion-v1 champion-v1 champion-v1 champion-v1 greedy hoarder-v1 \
    runs/stall runs/long \
    --belief-width 128 --attack-share 0 --pool 2 --pool-share 0.4 --openings 0.05 \
    --learning-rate 0.004 --entropy 0.04 --final-entropy 0.008 --seed 4

# An attack from the short-handed player, which learns to hold a long hand in a loop of sevens
# until the round is blocked, and a league that meets it.
maumau exploit runs/third --out runs/sevens --resume --start-from champion-v1 --steps 57000000 \
    --matches 10000 --seed 2026
maumau train --out runs/fourth --resume --start-from runs/third --steps 56000000 \
    --opponent league champion-v1 champion-v1 champion-v1 champion-v1 champion-v1 greedy \
    hoarder-v1 runs/third runs/sevens runs/sevens \
    --belief-width 128 --attack-share 0 --pool 2 --pool-share 0.55 --openings 0.05 \
    --learning-rate 0.003 --entropy 0.03 --final-entropy 0.008 --seed 5

# That attack once more, and a league that meets both.
maumau exploit runs/fourth --out runs/again --resume --start-from champion-v1 --steps 52000000 \
    --matches 1000 --seed 6
maumau train --out runs/fifth --resume --start-from runs/fourth --steps 130000000 \
    --opponent league champion-v1 champion-v1 champion-v1 champion-v1 champion-v1 greedy \
    hoarder-v1 runs/sevens runs/again \
    --belief-width 128 --attack-share 0 --pool 2 --pool-share 0.45 --openings 0.05 \
    --learning-rate 0.003 --entropy 0.03 --final-entropy 0.006 --seed 7

# A long last league, which settles it against attacks from its own weights.
maumau train --out runs/v2 --resume --start-from runs/fifth --steps 322000000 \
    --opponent league champion-v1 champion-v1 champion-v1 champion-v1 greedy hoarder-v1 \
    runs/sevens runs/sevens \
    --belief-width 128 --attack-share 0 --pool 2 --pool-share 0.3 --openings 0.05 \
    --learning-rate 0.003 --entropy 0.025 --final-entropy 0.005 --seed 8
