format: s12
luts: 290
depth: 8
output: scores
training: {steps: 60000}
