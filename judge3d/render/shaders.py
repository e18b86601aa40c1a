"""GLSL for unlit colour, with a headlight for assets of one colour."""

VERTEX = """
#version 330
uniform mat4 world_to_clip;
in vec3 in_position;
in vec4 in_colour;
in vec2 in_uv;
out vec3 position;
centroid out vec4 colour;
out vec2 uv;

void main() {
    gl_Position = world_to_clip * vec4(in_position, 1.0);
    position = in_position;
    colour = in_colour;
    uv = in_uv;
}
"""

# Variants are compiled apart, because a software rasteriser pays for every branch.
FRAGMENT = """
#version 330
{defines}
uniform vec4 factor;
uniform sampler2D image;
uniform vec2 mirror;
uniform float cutoff;
uniform vec3 light;
in vec3 position;
centroid in vec4 colour;
in vec2 uv;
out vec4 pixel;

void main() {
    pixel = factor * colour;
#if TEXTURED && MIRRORED
    pixel *= texture(image, mix(uv, 1.0 - abs(mod(uv, 2.0) - 1.0), mirror));
#elif TEXTURED
    pixel *= texture(image, uv);
#endif
#if SHADED
    vec3 normal = normalize(cross(dFdx(position) * 512.0, dFdy(position) * 512.0));
    pixel.rgb *= 0.25 + 0.75 * abs(dot(normal, light));
#endif
#if MASKED
    if (pixel.a < cutoff) discard;
#endif
}
"""
