format: s12
luts: 640
depth: 10
output: scores
effort: 2
inputs: {sums: 0}
model: {votes: 36, counts: [[6, 2], [3, 3]]}
training: {steps: 40000, rate: 0.02}
