"""The GLSL shaders for meshes, splats and discs. Meshes are unlit, except that those of one colour get a headlight."""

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

# Each variant is compiled separately, because a software rasteriser pays for every branch.
FRAGMENT = """
#version 330
{defines}
uniform vec4 factor;
uniform sampler2D image;
uniform vec2 mirror;
uniform float cutoff;
uniform mat3 to_camera;
uniform vec4 light;  // xyz is the direction to the light, and w is the ambient share.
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
#if SHADED || NORMALS
    vec3 normal = normalize(cross(dFdx(position) * 512.0, dFdy(position) * 512.0));  // It faces the camera.
#endif
#if NORMALS
    pixel.rgb = 0.5 + 0.5 * to_camera * normal;
#elif SHADED
    pixel.rgb *= mix(abs(dot(normal, light.xyz)), 1.0, light.w);
#endif
#if MASKED
    if (pixel.a < cutoff) discard;
#endif
}
"""

SPRITE_VERTEX = """
#version 330
in vec3 in_position;
in mat3 in_axes;
in vec4 in_colour;
out mat3 axes;
out vec4 tint;

void main() {
    gl_Position = vec4(in_position, 1.0);
    axes = in_axes;
    tint = in_colour;
}
"""

# A sprite's outline comes from its 3D covariance, which the Jacobian of the projection carries onto the screen.
SPRITE_GEOMETRY = """
#version 330
layout(points) in;
layout(triangle_strip, max_vertices = 4) out;
uniform mat4 world_to_camera;
uniform float focal;  // This is in pixels.
uniform float half_frame;
uniform float near;
uniform bool hard;
in mat3 axes[];
in vec4 tint[];
out vec2 offset;  // This is in standard deviations for a splat, and in radii for a disc.
flat out vec4 colour;
flat out float radius;

void main() {
    vec3 centre = (world_to_camera * gl_in[0].gl_Position).xyz;
    float depth = -centre.z;
    if (depth < near) return;
    vec2 slope = centre.xy / depth;
    vec2 limited = clamp(slope, -1.3 * half_frame / focal, 1.3 * half_frame / focal);
    mat3x2 spread = focal / depth * mat3x2(1.0, 0.0, 0.0, 1.0, limited) * mat3(world_to_camera) * axes[0];
    // As in splat training, no sprite is thinner than a pixel.
    mat2 covariance = spread * transpose(spread) + mat2(0.3);

    float mean = 0.5 * (covariance[0][0] + covariance[1][1]);
    vec2 skew = vec2(0.5 * (covariance[0][0] - covariance[1][1]), covariance[0][1]);
    float angle = length(skew) > 1e-9 ? 0.5 * atan(skew.y, skew.x) : 0.0;
    float minor = sqrt(max(mean - length(skew), 0.3));
    vec2 along = vec2(cos(angle), sin(angle));
    mat2 ellipse = mat2(sqrt(mean + length(skew)) * along, minor * vec2(-along.y, along.x));
    float extent = hard ? 1.0 + 0.5 / minor : sqrt(2.0 * log(max(255.0 * tint[0].a, 1.0)));
    for (int corner = 0; corner < 4; corner++) {
        offset = extent * vec2(corner % 2 * 2 - 1, corner / 2 * 2 - 1);
        colour = tint[0];
        radius = minor;
        gl_Position = vec4((focal * slope + ellipse * offset) / half_frame, 0.0, 1.0);
        EmitVertex();
    }
}
"""

SPRITE_FRAGMENT = """
#version 330
uniform bool hard;
in vec2 offset;
flat in vec4 colour;
flat in float radius;
out vec4 pixel;

void main() {
    float disc = clamp((1.0 - length(offset)) * radius + 0.5, 0.0, 1.0);
    float splat = min(0.99, colour.a * exp(-0.5 * dot(offset, offset)));
    pixel = vec4(colour.rgb, hard ? disc : splat);
    if (pixel.a < 1.0 / 255.0) discard;
}
"""
