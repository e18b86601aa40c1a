"""The GLSL shaders for meshes, splats and discs. `ray_shading.py` and `lighting.py` shade meshes likewise in NumPy."""

VERTEX = """
#version 330
uniform mat4 world_to_clip;
in vec3 in_position;
in vec4 in_colour;
in vec3 in_normal;
in vec2 in_image_uv, in_metal_roughness_map_uv, in_normal_map_uv, in_occlusion_map_uv, in_emission_map_uv;
out vec3 position;
centroid out vec4 colour;
centroid out vec3 smooth_normal;
out vec2 image_uv, metal_roughness_map_uv, normal_map_uv, occlusion_map_uv, emission_map_uv;

void main() {
    gl_Position = world_to_clip * vec4(in_position, 1.0);
    position = in_position;
    colour = in_colour;
    smooth_normal = in_normal;
    image_uv = in_image_uv;
    metal_roughness_map_uv = in_metal_roughness_map_uv;
    normal_map_uv = in_normal_map_uv;
    occlusion_map_uv = in_occlusion_map_uv;
    emission_map_uv = in_emission_map_uv;
}
"""

_STUDIO_LIGHTING = """
uniform sampler3D reflections;
uniform sampler2D diffuse_light, specular_response;
const float PI = 3.14159265;

vec2 place_in_table(vec3 direction) {
    return vec2(atan(direction.x, direction.z) / (2.0 * PI), asin(clamp(direction.y, -1.0, 1.0)) / PI) + 0.5;
}

// The first and the last entry of a table lie at the centres of its outer texels.
#define LOOK_UP(table, place) textureLod(table, (place * (textureSize(table, 0) - 1) + 0.5) / textureSize(table, 0), 0)

vec3 reflected_light(vec3 base, float metallic, float roughness, vec3 normal, vec3 to_viewer) {
    float cosine = dot(normal, to_viewer);
    float alpha = roughness * roughness;
    float towards_mirrored = (1.0 - alpha) * (sqrt(max(1.0 - alpha, 0.0)) + alpha);
    vec3 dominant = normalize(mix(normal, 2.0 * cosine * normal - to_viewer, towards_mirrored));
    float reflection = LOOK_UP(reflections, vec3(place_in_table(dominant), roughness)).r;
    float diffuse = LOOK_UP(diffuse_light, place_in_table(normal)).r;
    vec2 response = LOOK_UP(specular_response, vec2(clamp(cosine, 0.0, 1.0), roughness)).rg;
    float coat = 0.04 * response.x + response.y;
    vec3 as_metal = reflection * (base * response.x + response.y);
    return mix(reflection * coat + base * diffuse * (1.0 - coat), as_metal, metallic);
}
"""

# Each variant is compiled separately, because a software rasteriser pays for every branch.
FRAGMENT = (
    """
#version 330
{defines}
uniform vec4 factor;
uniform float cutoff, metallic, roughness, normal_scale, occlusion_strength;
uniform vec3 emission, camera_position;
uniform mat3 to_camera;
uniform vec4 light;  // xyz is the direction to the light, and w is the ambient share.
uniform sampler2D image, metal_roughness_map, normal_map, occlusion_map, emission_map;
uniform vec2 image_mirror, metal_roughness_map_mirror, normal_map_mirror, occlusion_map_mirror, emission_map_mirror;
in vec3 position;
centroid in vec4 colour;
centroid in vec3 smooth_normal;
in vec2 image_uv, metal_roughness_map_uv, normal_map_uv, occlusion_map_uv, emission_map_uv;
out vec4 pixel;
"""
    + _STUDIO_LIGHTING
    + """
vec4 sampled(sampler2D map, vec2 uv, vec2 mirror) {
#if MIRRORED
    uv = mix(uv, 1.0 - abs(mod(uv, 2.0) - 1.0), mirror);
#endif
    return texture(map, uv);
}

vec3 to_linear(vec3 srgb) {
    return mix(srgb / 12.92, pow((max(srgb, 0.0) + 0.055) / 1.055, vec3(2.4)), greaterThan(srgb, vec3(0.04045)));
}

vec3 to_srgb(vec3 linear) {
    linear = clamp(linear, 0.0, 1.0);
    return mix(12.92 * linear, 1.055 * pow(linear, vec3(1.0 / 2.4)) - 0.055, greaterThan(linear, vec3(0.0031308)));
}

vec3 unit(vec3 vector) {
    return vector * inversesqrt(max(dot(vector, vector), 1e-30));
}

vec3 shading_normal(vec3 face_normal) {
#if SMOOTH
    vec3 normal = unit(smooth_normal);
#else
    vec3 normal = face_normal;
#endif
    float side = dot(normal, face_normal) < 0.0 ? -1.0 : 1.0;
#if NORMAL_MAP
    vec3 tilt = 2.0 * sampled(normal_map, normal_map_uv, normal_map_mirror).rgb - 1.0;
    vec2 first = dFdx(normal_map_uv) * 512.0, second = dFdy(normal_map_uv) * 512.0;
    float handedness = sign(first.x * second.y - second.x * first.y);
    vec3 along_u = handedness * (dFdx(position) * second.y - dFdy(position) * first.y);
    vec3 along_v = handedness * (dFdy(position) * first.x - dFdx(position) * second.x);
    vec3 tangent = unit(along_u - normal * dot(along_u, normal));
    vec3 bitangent = cross(normal, tangent);
    bitangent *= sign(dot(bitangent, along_v));
    normal = unit(normal_scale * (tangent * tilt.x + bitangent * tilt.y) + normal * max(tilt.z, 0.01));
#endif
    return normal * side;
}

vec3 emitted() {
#if EMISSION_MAP
    return emission * to_linear(sampled(emission_map, emission_map_uv, emission_map_mirror).rgb);
#else
    return emission;
#endif
}

vec3 lit(vec3 base, vec3 face_normal) {
    vec2 finish = vec2(roughness, metallic);
#if METAL_ROUGHNESS_MAP
    finish *= sampled(metal_roughness_map, metal_roughness_map_uv, metal_roughness_map_mirror).gb;
#endif
    vec3 to_viewer = to_camera * normalize(camera_position - position);
    vec3 reflected = reflected_light(base, finish.y, finish.x, to_camera * shading_normal(face_normal), to_viewer);
#if OCCLUSION_MAP
    reflected *= mix(1.0, sampled(occlusion_map, occlusion_map_uv, occlusion_map_mirror).r, occlusion_strength);
#endif
    return reflected + emitted();
}

void main() {
    pixel = factor * colour;
#if IMAGE
    pixel *= sampled(image, image_uv, image_mirror);
#endif
#if SHADED || NORMALS || LIT
    vec3 normal = normalize(cross(dFdx(position) * 512.0, dFdy(position) * 512.0));  // It faces the camera.
#endif
#if NORMALS
    pixel.rgb = 0.5 + 0.5 * to_camera * normal;
#elif LIT
    pixel.rgb = to_srgb(lit(to_linear(pixel.rgb), normal));
#elif SHADED
    pixel.rgb *= mix(abs(dot(normal, light.xyz)), 1.0, light.w);
#endif
#if GLOWING && !LIT
    pixel.rgb = to_srgb(to_linear(pixel.rgb) + emitted());
#endif
#if MASKED
    if (pixel.a < cutoff) discard;
#endif
}
"""
)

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
