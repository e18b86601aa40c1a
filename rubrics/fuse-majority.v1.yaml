# The default for local judges. A small model follows no instruction to ignore things, so it is shown only
# the six captions that agree most, with the remarks on the backdrop already cut.
format: 1
id: fuse-majority
version: 1
task: fuse
omit:
  - '^(there (is|are)|this is) '
  - '\b(a?raf+e[ds]?|araff?y)\b'
  - '^\s*an? (black and white |3d |close up )?(image|picture|photo|rendering|close up|view) of '
  - '^an? 3d (model|image|rendering) of '
  - '^an? \w+ (background|screen) with '
  - ' (on|in|against|with) an? \w+ (background|surface)'
  - ' in the (dark|background)'
template: |-
  Several people looked at the same object, and each said what it is:

  {% for caption in captions[:6] %}
  - {{ caption }}.
  {% endfor %}

  What is the object, according to most of them? Describe it in one short phrase, with its colours and parts.
reminder: Use at most fifteen words.
answer:
  type: text
