# The default for local judges. A caption that covers its prompt scores 80 or more, a caption of another thing scores
# under 30, and the right object with missing or wrong details falls between.
# The wording, the weights and the curve were chosen on benchmarks/accuracy/grade_examples/anchors.txt.
format: 1
id: grade-yes-no
version: 2
task: grade
omit:
  - '\.\s*$'
# No caption says how a picture was taken or how fine it is, so such words would keep every grade low.
omit_from_prompt:
  - '^\s*(an? )?((zoomed[ -]out|wide[ -]angle|close[ -]up|dslr|3d|high[ -]quality|(highly )?detailed) )*(photo(graph)?|picture|image|3d model|render(ing)?) of '
  - ', ?(highly detailed|high (detail|quality|resolution)|(photo)?realistic|[48]k|hdr?|3d (asset|model|render))(?=\s*([,.]|$))'
  - '\.\s*$'
template: |-
  Premise: The picture shows {{ caption }}.

  Answer yes or no: does it follow that the picture shows {{ prompt }}?
# The judge says no to the whole prompt as firmly for one wrong detail as for another thing. The words give partial
# credit, and the main object puts "a blue car" above "a red apple" when the prompt is "A red car".
each_word:
  template: |-
    Premise: {{ caption }}.
    Hypothesis: {{ word }}.
    Does the premise entail the hypothesis? Answer yes or no.
  skip: a an the of on in with and is are it its that to at by from up out for them his her their s top made
  trust_exact: true
  weight: 0.08
  main_object:
    weight: 0.27
    ends_at: >-
      a an the its his her their is are has have that which who while made built
      above across against along among around at atop behind below beneath beside between by for from in inside into
      like near next on onto over through to under underneath upon with within without
    # These are "of" and the participles, but not the common nouns that end as participles do.
    may_end_at: 'of|(?!(building|painting|carving|drawing|earring|string|spring|viking|pudding|dumpling|duckling|seedling|seaweed|steed|moped)$)\w{3,}(ing|ed)'
    never: >-
      black white grey gray red green blue yellow pink purple brown golden wooden
      big large small tiny little tall high old cute shiny bright dark pair set group bunch pile stack piece model
      one two three four five six several some
answer:
  type: choice
  options:
    "no": 1
    "yes": 5
# Each judge is asked these model-written anchors once. Its median answers to them are the ends of its scale.
calibration:
  prompts:
    covered:
      - [A red car, a red sports car with black wheels]
      - [A small green frog, a tiny green frog]
      - [A dog wearing a blue scarf, a white dog wearing a blue scarf and sitting down]
      - [A golden crown with red jewels, a gold crown set with red gems]
      - [A blue wooden chair, a blue chair made of wood]
    not_covered:
      - [A red car, a bowl of soup]
      - [A small green frog, a pair of glasses]
      - [A dog wearing a blue scarf, a lighthouse]
      - [A golden crown with red jewels, a cactus in a pot]
      - [A blue wooden chair, a wooden spoon]
  words:
    covered:
      - [car, a crimson automobile]
      - [small, a tiny green frog]
      - [dog, a puppy with a blue scarf around its neck]
      - [jewels, a gold crown set with red gems]
      - [wooden, a chair made of wood]
    not_covered:
      - [car, a bowl of soup]
      - [small, a large brown frog]
      - [dog, a lighthouse]
      - [jewels, a cactus in a pot]
      - [wooden, a metal chair]
  # The main object alone earns 30. Above 75, the examples that cover their prompt outnumber those that do not.
  curve: [[0, 0], [27, 30], [75, 80], [100, 100]]
