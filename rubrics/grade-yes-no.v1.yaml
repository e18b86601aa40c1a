# The default for local judges. The digits that a small model writes say little, but its probabilities are good.
# Asked only about the whole prompt, it gives next to nothing for a caption that lacks one detail. So half of the
# grade comes from asking about each word, which gives the partial credit that a recall grade calls for.
format: 1
id: grade-yes-no
version: 1
task: grade
template: |-
  A picture has the caption "{{ caption }}".

  Going by the caption, does the picture show "{{ prompt }}"? Answer yes or no.
each_word:
  template: |-
    A picture has the caption "{{ caption }}".

    Does the caption mention "{{ word }}", in any words? Answer yes or no.
  skip: a an the of on in with and is are it its that to at by from up out for them his her their s top made
answer:
  type: choice
  options:
    "no": 1
    "yes": 5
