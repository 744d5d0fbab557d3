"""Count the spikes that a steady current sends down a short Hodgkin-Huxley cable.

https://github.com/jaxleyverse/jaxley/issues/798
"""

import jaxley
import numpy as np
from jaxley.channels import HH

axon = jaxley.Branch(jaxley.Compartment(), ncomp=3)
axon.insert(HH())
axon.comp(0).stimulate(np.full(2000, 0.03), verbose=False)
axon.comp(2).record("v", verbose=False)

millivolts = np.asarray(jaxley.integrate(axon, delta_t=0.025))[0]
upstrokes = (millivolts[:-1] < 0) & (millivolts[1:] >= 0)
print(f"{upstrokes.sum()} spikes, peak {millivolts.max():.1f} mV")
