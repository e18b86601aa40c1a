# The default for local judges: one short question a criterion, read from the probabilities of "left" and "right".
format: 1
id: compare-sides
version: 2
task: compare
looks: [lit, clay, normal]
template: >-
  The picture shows one 3D model on the left and another on the right. Each is shown in colour, and below that as its
  bare shape. {{ criterion }} Answer left or right.
reminder: Your whole reply must be one word, left or right.
criteria:
  text-asset alignment: Which one looks more like "<PROMPT>"?
  3D plausibility: Which one looks more like a real, unbroken object?
  texture-geometry coherence: In which one do the colours fit the shape better?
  texture details: Which one has sharper and more realistic colours?
  geometry details: Which one has a cleaner and more detailed shape?
  overall: Which one is the better model of "<PROMPT>"?
answer:
  type: choice
  options:
    left: 1
    right: 0
