# GPTEval3D: Wu et al., 2024, https://github.com/3DTopia/GPTEval3D
# Its prompt list states no licence, so it is fetched and not shipped. A prompt's id is its place in the list.
format: 1
name: gpteval3d
prompts:
  file: data/tournament-v0/prompts.json
  url: https://raw.githubusercontent.com/3DTopia/GPTEval3D/2382bdd4b46adc5b86a8e80081d51ae0c37fa58c/data/tournament-v0/prompts.json
  sha256: 610b885d8e3d3a7e0ce3223e00be3f5a9a44dc0d27098eaf5d981715dfca8eab
  first_id: 0
