"""The steps of LUTNet training, one by one: prune, binarise, expand to tables, and shrink.

`lutnet.train.Schedule` is an optimiser that takes the same steps by itself.
"""

import torch
from sklearn.datasets import load_digits
from torch import nn

from lutnet.train.encoders import Thermometer
from lutnet.train.layer_plan import LayerPlan
from lutnet.train.lutnet import LutnetHead, LutnetLayer

torch.manual_seed(0)
words, labels = map(torch.tensor, load_digits(return_X_y=True))
hidden = LutnetLayer(128, 40, LayerPlan(k=4, levels=2, wiring="fixed"))
head = LutnetHead(hidden.out_features, 10, LayerPlan(kind="bnn"), reads=hidden.residual)
model = nn.Sequential(Thermometer([[4, 10]] * 64), hidden, head)


def train(steps):
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)  # Anew: expanding adds parameters.
    for rows in torch.randint(1500, (steps, 128)):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(words[rows]), labels[rows]).backward()
        optimiser.step()


train(100)
hidden.prune(0.9)
train(50)
hidden.binarise()
head.binarise()
train(50)
hidden.expand()
train(100)
hidden.shrink(0.25)
train(100)
accuracy = (model.eval()(words[1500:]).argmax(dim=1) == labels[1500:]).float().mean()
print(f"{accuracy:.1%} of the test digits are right")
