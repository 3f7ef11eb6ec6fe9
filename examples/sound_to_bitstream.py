"""From a folder of recordings to an iCEBreaker that shows the class of what it hears.

usage: python examples/sound_to_bitstream.py RECORDINGS [FOLDER [LUTS [EFFORT]]]

RECORDINGS holds a folder of WAV files for each class, and examples/make_sounds.py makes such a set.
It needs `pip install ".[boards]"`. The same on the command line, and then onto the board:

    lutnet run RECORDINGS --signal --board icebreaker-microphone --luts 1000 -o listener
    lutnet program listener

Connect an INMP441 to PMOD 1A: SCK to pin 1, WS to pin 2, SD to pin 3, VDD to 3.3 V, and GND and L/R
to ground. This has been simulated, but not tried on a board.
"""

import sys
from pathlib import Path

import lutnet

if not 2 <= len(sys.argv) <= 5:
    sys.exit(__doc__)
recordings, folder, luts, effort = [*sys.argv[1:], *["listener", "1000", "1"][len(sys.argv) - 2 :]]

report = lutnet.run(
    recordings,
    folder,
    signal=True,
    board="icebreaker-microphone",
    luts=int(luts),
    effort=float(effort),
)
build, framing = report.build, report.framing
print(f"{report.accuracy:.1%} of the test clips are right")
# Those are centred in their windows. A live sound is not, and the LEDs must also stay off for hiss.
print(f"{report.live.accuracy:.1%} are shown right when they are joined with random gaps")
print(f"every {framing.hop / framing.rate:.3f} s it judges the last {framing.window} samples")
print(f"the microphone gives {build.sample_rate:g} samples a second, for files of {framing.rate:g}")
print(f"{Path(folder, build.bitstream)}: {build.logic.used} logic cells in all")

# Up to five classes have an LED each. With more, LED1 lights, and the others count in binary.
classes = [label for label in report.network.target.labels if label != "nothing"]
print("the LEDs, which are all off for nothing, show in order:", ", ".join(classes))
