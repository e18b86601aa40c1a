# The default for local judges. The digits that a small model writes say little, but its probabilities are good.
format: 1
id: grade-yes-no
version: 1
task: grade
template: |-
  A picture has the caption "{{ caption }}".

  Going by the caption, does the picture show "{{ prompt }}"? Answer yes or no.
answer:
  type: choice
  options:
    "no": 1
    "yes": 5
