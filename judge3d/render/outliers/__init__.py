"""Finding the parts of an asset that would shrink it to a dot if the frame had to hold them.

There are four kinds:

- A spike is a few faces that run out to a stray vertex.
- A speck is a small piece that floats apart from the rest.
- A tail is a long, thin part that is attached to the rest, such as a wire.
- The ground is a wide floor under the object, or a backdrop around it.

The finders mark such parts with one Boolean for each face. The parts are left out of the framing only, and are still
drawn wherever they are in view.
"""
