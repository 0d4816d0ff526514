"""The five values of a mask."""

BACKGROUND = 0
ANTERIOR = 1  # the anterior lip, with the lower uterine segment
POSTERIOR = 2
CANAL = 3  # with any funnel or mucus plug
BLADDER = 4

NAMES = ("background", "anterior", "posterior", "canal", "bladder")
LIPS = (ANTERIOR, POSTERIOR)
# RGB, from the Okabe-Ito palette, which stays distinct for colour-blind readers.
COLOURS = ((0, 0, 0), (230, 159, 0), (86, 180, 233), (0, 200, 140), (204, 121, 167))
