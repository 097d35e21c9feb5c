from .reset import Reset as Reset
