# The default for `judge3d prompts generate`. The groups are T3Bench's three levels. Small models drift from a level
# and into storytelling, so the patterns hold each candidate to its form.
format: 1
id: generate-prompts
version: 1
task: generate
template: |-
  I need short captions for 3D models. Each caption names {{ description }}.
  {% if examples %}

  Captions on other topics, to show the style:
  {% for example in examples %}
  - {{ example }}
  {% endfor %}
  {% endif %}

  Write {{ count }} new captions in that style about {{ theme }}. Each has different objects, and mentions {{ aspect }}.
  Use 5 to 12 words a caption, and only things that can be seen. Use no names of people, places or brands.
  Reply with the list alone.
form: '^(?!(here|these|this|sure|note|each|create|imagine|design|caption)\b)(?!.*\b(perfect|ideal|you|your|captions?|3d)\b)[^:;!?()\[\]<>{}]+$'
groups:
  single:
    description: one object on its own, with no background and nothing else near it
    examples:
      - A dented copper kettle with a wooden handle
      - A plump grey pigeon with pink feet
      - A tall striped lighthouse made of brick
    forbid: '\b(on|in|at|against|under|beside|near|next to|over|behind|inside|through|across|among|amidst|from|by|beneath) (an?|the)\b|\bsurrounded\b|^(two|three|four|five|several)\b'
  surr:
    description: one object, and the place where it rests
    examples:
      - A yellow tractor parked in a muddy field
      - A wool scarf draped over a garden gate
      - A brown otter lying on a mossy rock
    require: '\b(on|in|at|against|under|beside|near|next to|over|behind|inside|through|across|among|amidst|from|by|beneath|atop|around|along|above) \w+'
  multi:
    description: two or more separate objects, and how they stand to each other
    examples:
      - A white goat standing between two hay bales
      - Three green bottles next to a wicker basket
      - A baker handing a round loaf to a small boy
    require: '\b(two|three|four|five|six|several|pair|between)\b|\b(and|beside|next to|behind|in front of|facing|holding|chasing|carrying|to) (an?|the|some)\b'
themes:
  - kitchen utensils
  - fruit
  - vegetables
  - cakes and bread
  - chairs and tables
  - lamps and candles
  - hand tools
  - garden plants
  - trees and mushrooms
  - farm animals
  - wild mammals
  - birds
  - sea creatures
  - insects and reptiles
  - toys
  - board games
  - musical instruments
  - sports equipment
  - cars and trucks
  - boats
  - aircraft
  - small buildings
  - hats and shoes
  - bags and luggage
  - jewellery
  - pottery
  - office supplies
  - household machines
  - robots
  - armour and shields
  - camping gear
  - laboratory equipment
  - street furniture
  - clocks and antiques
  - people at work
  - fantasy creatures
aspects:
  - a colour
  - a material
  - a shape
  - a pattern or a texture
  - a colour and a material
  - signs of age or wear
  - an unusual part
