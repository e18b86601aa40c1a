format: 1
id: colours
version: 1
task: grade
template: |-
  Request: "{{ prompt }}"
  Caption: "{{ caption }}"
  Does the caption have the colours of the request? Answer yes or no.
answer: {type: choice, options: {"yes": 1, "no": 0}}
