// Numerical functions that WGSL lacks.

const INFINITY = bitcast<f32>(0x7f800000u);
const NEG_INFINITY = bitcast<f32>(0xff800000u);

// These three look at the bits, so they hold with fast math too.
fn is_nan(x: f32) -> bool { return magnitude(x) > 0x7f800000u; }
fn is_inf(x: f32) -> bool { return magnitude(x) == 0x7f800000u; }
fn is_finite(x: f32) -> bool { return magnitude(x) < 0x7f800000u; }

private fn magnitude(x: f32) -> u32 { return bitcast<u32>(x) & 0x7fffffffu; }

// The error function. Both polynomials are Chebyshev interpolants, from mpmath's `chebyfit`.
fn erf(x: f32) -> f32 {
    // erf(x) / x, in x * x from 0 to 1.
    let s = x * x;
    var near = 7.87587506e-05f;
    near = fma(near, s, -0.000801686429);
    near = fma(near, s, 0.00518908742);
    near = fma(near, s, -0.026854212);
    near = fma(near, s, 0.112835947);
    near = fma(near, s, -0.376126267);
    near = fma(near, s, 1.12837917);

    // log2(1 - erf(1 + t)), for t from 0 to 3. Beyond that the result rounds to 1.
    let t = min(abs(x), 4) - 1;
    var far = 2.36191023e-06f;
    far = fma(far, t, -4.7552428e-05);
    far = fma(far, t, 0.000462008034);
    far = fma(far, t, -0.0029637298);
    far = fma(far, t, 0.0145392037);
    far = fma(far, t, -0.0599811144);
    far = fma(far, t, -1.21634303);
    far = fma(far, t, -3.80722561);
    far = fma(far, t, -2.66841669);
    let tail = 1 - exp2(far);
    return select(select(tail, -tail, x < 0), x * near, abs(x) < 1 || is_nan(x));
}

// The low and the high word of a product.
fn mul_wide(a: u32, b: u32) -> vec2u { return vec2(a * b, mul_high(a, b)); }

// The high word of a product. It needs no 64-bit integers, which some devices lack.
fn mul_high(a: u32, b: u32) -> u32 {
    let low = vec2(a, b) & vec2(0xffffu);
    let high = vec2(a, b) >> vec2(16u);
    let first = high.x * low.y + ((low.x * low.y) >> 16);
    let second = low.x * high.y + (first & 0xffff);
    return high.x * high.y + (first >> 16) + (second >> 16);
}

fn mul_high_signed(a: i32, b: i32) -> i32 {
    return i32(mul_high(u32(a), u32(b))) - ((a >> 31) & b) - ((b >> 31) & a);
}

// Two bfloat16s, the first in the low half. Each is rounded to the nearest, with ties to even.
fn pack2xbf16(values: vec2f) -> u32 {
    let bits = bitcast<vec2u>(values);
    let high = bits >> vec2(16u);
    let rounded = (bits + 0x7fff + (high & vec2(1u))) >> vec2(16u);
    let halves = select(rounded, high | vec2(0x40u), vec2(is_nan(values.x), is_nan(values.y)));
    return halves.x | (halves.y << 16);
}

fn unpack2xbf16(word: u32) -> vec2f { return bitcast<vec2f>(vec2(word << 16, word & 0xffff0000)); }

// Four 8-bit floats, the first in the low byte, rounded as above. E4M3 has no infinity, so anything
// greater than 448 becomes that. In E5M2 it becomes an infinity.
fn pack4xe4m3(values: vec4f) -> u32 { return pack_bytes(values, 3, 0x7e); }
fn pack4xe5m2(values: vec4f) -> u32 { return pack_bytes(values, 2, 0x7c); }
fn unpack4xe4m3(word: u32) -> vec4f { return unpack_bytes(word, 3, 0x7f); }
fn unpack4xe5m2(word: u32) -> vec4f { return unpack_bytes(word, 2, 0x7c); }

// The bias of the exponent of an 8-bit float with so many bits of fraction.
private fn bias(fraction: u32) -> u32 { return (1u << (6 - fraction)) - 1; }

// The power of two with this exponent, which is biased as an f32's is.
private fn power(exponent: u32) -> f32 { return bitcast<f32>(exponent << 23); }

private fn pack_bytes(values: vec4f, fraction: u32, greatest: u32) -> u32 {
    let bits = bitcast<vec4u>(values) & vec4(0x7fffffffu);
    let dropped = vec4(23 - fraction);
    let rounded = (bits + (1u << (22 - fraction)) - 1 + ((bits >> dropped) & vec4(1u))) >> dropped;
    let normal = min(rounded - ((127 - bias(fraction)) << fraction), vec4(greatest));
    let least_normal = vec4((128 - bias(fraction)) << 23);
    let steps = bitcast<vec4f>(min(bits, least_normal)) * power(126 + bias(fraction) + fraction);
    let finite = select(normal, vec4u(round(steps)), bits < least_normal);
    let code = select(finite, vec4(0x7fu), bits > vec4(0x7f800000u));
    return pack4xU8(code | ((bitcast<vec4u>(values) >> vec4(24u)) & vec4(0x80u)));
}

// Codes from `special` up are infinities and NaNs.
private fn unpack_bytes(word: u32, fraction: u32, special: u32) -> vec4f {
    let bytes = unpack4xU8(word);
    let code = bytes & vec4(0x7fu);
    let shifted = code << vec4(23 - fraction);
    let subnormal = bitcast<vec4u>(vec4f(code) * power(128 - bias(fraction) - fraction));
    let finite = select(shifted + ((127 - bias(fraction)) << 23), subnormal, code < vec4(1u << fraction));
    let bits = select(finite, shifted | vec4(0x7f800000u), code >= vec4(special));
    return bitcast<vec4f>(bits | ((bytes ^ code) << vec4(24u)));
}
