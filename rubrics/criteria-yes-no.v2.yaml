# The default for local judges. A small model's written grades say little, so each grade is 1 + 4 p, where p is its
# probability of "yes". It gives no reasons.
format: 1
id: criteria-yes-no
version: 2
task: criteria
looks: [lit, clay]
template: |-
  The picture shows one 3D model from several sides, in colour and then as clay. {{ criterion }} Answer yes or no.
reminder: Your whole reply must be one word, yes or no.
criteria:
  geometry: Is its shape clean and complete?
  texture: Are its colours sharp and realistic?
  text alignment: Is it "<PROMPT>"?
  3D consistency: Does it look like one believable object from every side?
  overall: Is it a high-quality model of "<PROMPT>"?
answer:
  type: choice
  options:
    "no": 1
    "yes": 5
