format: 1
name: balls
description: Three coloured balls.
level: 0
caption_views: 2
prompts:
  - A red ball
  - {id: 17, prompt: "A green ball, plain"}
  - A blue ball
