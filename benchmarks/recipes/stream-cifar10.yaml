data: cifar10
images: true
luts: 15000
ram: 1000000
cycles: 20000
effort: 2.5
training: {batch: 128, validation: 0.02, bfloat16: true}
augment: {shift: 0.08, rotate: 0, stretch: 0, elastic: 0, flip: true}
