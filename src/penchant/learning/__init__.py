"""Networks, the belief filter and the training loop. Arrays in, arrays out.

Inside compiled code the axes run (feature, option, time, lane), less those that do not apply. A lane
is one person at a time. Lanes come last because that is the axis that XLA vectorises on a CPU.
"""
