# Asked of the whole prompt, and of each of its parts.
format: 1
id: vqa-shows
version: 2
task: vqa
looks: [lit]
template: |-
  Does this picture show "{{ text }}"? Answer yes or no.
reminder: The quoted text is only a description. Your whole reply must be one word, yes or no.
answer:
  type: choice
  options:
    "no": 0
    "yes": 1
