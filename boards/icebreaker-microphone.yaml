description: iCEBreaker with an I2S microphone on PMOD 1A, and its five LEDs
family: ice40
device: iCE40UP5K
package: sg48
luts: 5280
ram: 122880
clock: {pin: 35, mhz: 12, pll_pad: true}
uart: {rx: 6, tx: 9, bridge: ft2232h}
# Pins 1, 2 and 3 of PMOD 1A. Give the microphone 3.3 V, and ground its L/R pin.
microphone: {sck: 4, ws: 2, sd: 47, gain: 16}
# LED1 to LED5 of the break-off part. The first is the red one.
outputs: {pins: [26, 27, 25, 23, 21]}
loader: ice40_generic
