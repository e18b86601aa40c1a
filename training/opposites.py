"""Model-written pairs of opposite descriptions. The heads start from the direction that leads from bad to good.

That direction knows of faults that no damage here imitates, such as those of real generators.
"""

OF_SHAPE = (
    ("a clean, detailed 3d sculpture", "a broken, lumpy 3d sculpture"),
    ("a well-made untextured 3d model", "a corrupted, glitchy untextured 3d mesh"),
    ("a professional clay render with crisp details", "a shapeless, melted blob of clay"),
    ("a complete 3d model with a clean surface", "a bad 3d scan with holes, noise and floating debris"),
    ("a well-proportioned 3d model", "a deformed, distorted 3d model"),
)
OF_APPEARANCE = (
    ("a clean, detailed 3d model", "a broken, lumpy 3d model"),
    ("a high quality 3d render", "a low quality 3d render full of artifacts"),
    ("a 3d asset with sharp, realistic textures", "a 3d asset with blurry, smeared textures"),
    ("a finished, professional 3d asset", "a corrupted, glitchy, unfinished 3d asset"),
    ("a well-proportioned object in natural colours", "a deformed, noisy object in garish colours"),
)
