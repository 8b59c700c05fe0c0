// The functions of an `f64` that no GPU API has. A call of `exp` becomes one of `exp_f64`.
//
// A `vec2<f64>` here is a pair: the number `x + y`, where `y` is about the rounding error of `x`.
// Each function carries pairs up to its last addition, and so is nearly correctly rounded.
//
// No result depends on whether a product is fused into a sum, since each product that must be exact
// has factors short enough for that. Infinities, NaNs and subnormals are told by their bits.
//
// `tools/doubles.py constants` prints the numbers. Each polynomial is mpmath's Chebyshev fit of
// what its comment names, and is within 2e-18 of that.

enable wgpu_f64;

// Each constant is the sum of its parts. All but the last part of ln 2, π/2 and π/4 are short, so
// that their multiples are exact.
const LN_2_0 = 0.6931471806019545;
const LN_2_1 = -4.2009150726810846e-11;
const LOG2_E_0 = 1.4426950408889634;
const LOG2_E_1 = 2.0355273740931033e-17;
const TWO_THIRDS_0 = 0.6666666666666666;
const TWO_THIRDS_1 = 3.700743415417188e-17;
const HALF_PI_0 = 1.5707963267341256;
const HALF_PI_1 = 6.077100506303966e-11;
const HALF_PI_2 = 2.0222662487111665e-21;
const HALF_PI_3 = 8.4784276603689e-32;
const QUARTER_PI_0 = 0.7853981633974483;
const QUARTER_PI_1 = 3.061616997868383e-17;

// 2/π in base 2^24, from three digits before the point.
const TWO_OVER_PI = array<i32, 53>(
    0x000000, 0x000000, 0x000000, 0xa2f983, 0x6e4e44, 0x1529fc, 0x2757d1, 0xf534dd, 0xc0db62,
    0x95993c, 0x439041, 0xfe5163, 0xabdebb, 0xc561b7, 0x246e3a, 0x424dd2, 0xe00649, 0x2eea09,
    0xd1921c, 0xfe1deb, 0x1cb129, 0xa73ee8, 0x8235f5, 0x2ebb44, 0x84e99c, 0x7026b4, 0x5f7e41,
    0x3991d6, 0x398353, 0x39f49c, 0x845f8b, 0xbdf928, 0x3b1ff8, 0x97ffde, 0x05980f, 0xef2f11,
    0x8b5a0a, 0x6d1f6d, 0x367ecf, 0x27cb09, 0xb74f46, 0x3f669e, 0x5fea2d, 0x7527ba, 0xc7ebe5,
    0xf17b3d, 0x0739f7, 0x8a5292, 0xea6bfb, 0x5fb11f, 0x8d5d08, 0x560330, 0x46fc7b,
);

// High words.
const SIGN = 0x80000000;
const INFINITY = 0x7ff00000;
const NAN = 0x7ff80000;
const ONE = 0x3ff00000;
const SMALLEST_NORMAL = 0x00100000;

// ---- Bits

// These two are bitcasts that naga's parser lacks, so `link.rs` writes their bodies.
fn to_words(x: f64) -> vec2<u32> { return vec2<u32>(); }
fn to_double(words: vec2<u32>) -> f64 { return f64(); }

fn high(x: f64) -> u32 {
    return to_words(x).y;
}

fn low(x: f64) -> u32 {
    return to_words(x).x;
}

fn from_words(high_word: u32, low_word: u32) -> f64 {
    return to_double(vec2(low_word, high_word));
}

// The high word of |x|, made odd if the low word has any bit. It compares with an even word as |x|
// does with that word's number.
fn rank(x: f64) -> u32 {
    return (high(x) & 0x7fffffffu) | min(low(x), 1u);
}

fn is_below_power(x: f64, exponent: i32) -> bool {
    return rank(x) < u32(exponent + 1023) << 20u;
}

fn has_sign(x: f64) -> bool {
    return high(x) >= SIGN;
}

fn negated_if(x: f64, condition: bool) -> f64 {
    return from_words(high(x) ^ select(0u, SIGN, condition), low(x));
}

fn nan_if(x: f64, condition: bool) -> f64 {
    return from_words(select(high(x), NAN, condition), low(x));
}

// |x|, or `limit` if that is less or `x` is a NaN.
fn size_up_to(x: f64, limit: f64) -> f64 {
    return select(limit, abs(x), rank(x) < high(limit));
}

// An odd function that starts as `x` does, from its value at |x|.
fn odd(x: f64, of_size: f64) -> f64 {
    let is_itself = is_below_power(x, -28) | (rank(x) > INFINITY);
    return select(negated_if(of_size, has_sign(x)), x, is_itself);
}

fn power_of_two(exponent: i32) -> f64 {
    return from_words(u32(exponent + 1023) << 20u, 0u);
}

// x * 2^exponent, for an `x` from 2^-128 to 2^128 and an exponent of up to twice the normal range.
fn scale(x: f64, exponent: i32) -> f64 {
    let first = exponent >> 1u;
    let normal = rounded(x * power_of_two(first)) * power_of_two(exponent - first);
    // A device may flush subnormal results. Adding one leaves such a result's bits in the mantissa.
    let lifted = rounded(x * power_of_two(clamp(exponent + 1022, -256, 256)));
    let sum = rounded(lifted + 1.0);
    return select(normal, from_words(high(sum) - ONE, low(sum)), lifted < 1.0);
}

// |x| as m * 2^e, with m between 1/√2 and √2. It gives m and e.
fn decompose(x: f64) -> vec2<f64> {
    let is_subnormal = rank(x) < SMALLEST_NORMAL;
    // This is a subnormal times 2^1022.
    let raised = from_words((high(x) & 0xfffffu) | ONE, low(x)) - 1.0;
    let normal = select(abs(x), raised, is_subnormal);
    let e = (i32(high(normal)) - 0x3fe6a09e) >> 20u;
    let m = from_words(high(normal) - (u32(e) << 20u), low(normal));
    return vec2(m, f64(e - select(0, 1022, is_subnormal)));
}

// ---- Pairs

// `x` itself. A backend whose compiler takes floats for real numbers, and so would turn
// `(a + b) - a` into `b`, must hide this from it.
fn rounded(x: f64) -> f64 {
    return x;
}

// The first 26 bits of `x`.
fn head(x: f64) -> f64 {
    return from_words(high(x), low(x) & 0xf8000000u);
}

fn pair(x: f64) -> vec2<f64> {
    return vec2(x, 0.0);
}

// Dekker's exact sum, for an `a` that is zero or no smaller than `b`.
fn ordered_sum(a: f64, b: f64) -> vec2<f64> {
    let total = rounded(a + b);
    return vec2(total, b - rounded(total - a));
}

// Knuth's exact sum.
fn sum(a: f64, b: f64) -> vec2<f64> {
    let total = rounded(a + b);
    let of_b = rounded(total - a);
    return vec2(total, rounded(a - rounded(total - of_b)) + rounded(b - of_b));
}

fn add(a: vec2<f64>, b: vec2<f64>) -> vec2<f64> {
    let total = sum(a.x, b.x);
    return ordered_sum(total.x, total.y + (a.y + b.y));
}

// The next three are good to about 75 bits.

fn multiply(a: vec2<f64>, b: vec2<f64>) -> vec2<f64> {
    let a_head = head(a.x);
    let b_head = head(b.x);
    let rest = a_head * (rounded(b.x - b_head) + b.y) + (rounded(a.x - a_head) + a.y) * b.x;
    return ordered_sum(rounded(a_head * b_head), rest);
}

fn divide(a: vec2<f64>, b: vec2<f64>) -> vec2<f64> {
    let reciprocal = 1.0 / b.x;
    let first = head(a.x * reciprocal);
    let b_head = head(b.x);
    let rest = rounded(a.x - first * b_head) + (a.y - first * (rounded(b.x - b_head) + b.y));
    return ordered_sum(first, rest * reciprocal);
}

fn root(a: vec2<f64>) -> vec2<f64> {
    let estimate = sqrt(a.x);
    let first = head(estimate);
    // The tiny term keeps the root of zero from being 0 / 0.
    return ordered_sum(first, (rounded(a.x - first * first) + a.y) / (estimate + first + 1e-300));
}

// ---- Exponentials

// e^r - 1, for |r| up to (ln 2) / 2.
fn growth(r: vec2<f64>) -> vec2<f64> {
    // (e^r - 1 - r) / r²
    var p = r.x * 2.0914707069612355e-09 + 2.510524515390137e-08;
    p = p * r.x + 2.7557273594799413e-07;
    p = p * r.x + 2.755725533255441e-06;
    p = p * r.x + 2.480158732558584e-05;
    p = p * r.x + 0.00019841269874873975;
    p = p * r.x + 0.0013888888888883737;
    p = p * r.x + 0.00833333333332612;
    p = p * r.x + 0.04166666666666667;
    p = p * r.x + 0.1666666666666667;
    p = p * r.x + 0.5;
    return ordered_sum(r.x, r.x * (r.x * p + r.y) + r.y);
}

// e^x as (1 + g) * 2^k. It gives the pair g, and k.
fn exponential(x: vec2<f64>) -> vec3<f64> {
    let k = round(x.x * LOG2_E_0);
    return vec3(growth(ordered_sum(rounded(x.x - k * LN_2_0), x.y - k * LN_2_1)), k);
}

fn one_plus(g: vec2<f64>) -> vec2<f64> {
    let total = ordered_sum(1.0, g.x);
    return vec2(total.x, total.y + g.y);
}

// (1 + g) * 2^k.
fn grown(g: vec2<f64>, k: f64) -> f64 {
    let total = one_plus(g);
    return scale(total.x + total.y, i32(k));
}

// `x`, but no further from zero than it takes for any exponential to overflow or to vanish.
fn as_exponent(x: f64) -> f64 {
    return negated_if(size_up_to(x, 1280.0), has_sign(x));
}

fn exp_f64(x: f64) -> f64 {
    let e = exponential(pair(as_exponent(x)));
    return nan_if(grown(e.xy, e.z), rank(x) > INFINITY);
}

fn exp2_f64(x: f64) -> f64 {
    let exponent = as_exponent(x);
    let k = round(exponent);
    let f = rounded(exponent - k);
    // The head of f has 26 bits and this part of ln 2 has 21, so their product is exact.
    let short = 0x1.62e43p-1lf;
    let rest = rounded(f - head(f)) * short + f * (LN_2_0 - 0x1.62e43p-1 + LN_2_1);
    let r = ordered_sum(rounded(head(f) * short), rest);
    return nan_if(grown(growth(r), k), rank(x) > INFINITY);
}

// 2^-k, or a number too small to matter.
fn unit(k: f64) -> f64 {
    return power_of_two(-min(i32(k), 100));
}

fn sinh_f64(x: f64) -> f64 {
    // With t = e^x - 1, it is (t + t / e^x) / 2, in which nothing cancels. All is in units of 2^k.
    let e = exponential(pair(size_up_to(x, 1280.0)));
    let t = add(ordered_sum(1.0, -unit(e.z)), e.xy);
    let twice = add(t, divide(t, one_plus(e.xy)) * unit(e.z));
    return odd(x, scale(twice.x, i32(e.z) - 1));
}

fn cosh_f64(x: f64) -> f64 {
    let e = exponential(pair(size_up_to(x, 1280.0)));
    let rising = one_plus(e.xy);
    let twice = add(rising, divide(pair(unit(2.0 * e.z)), rising));
    return nan_if(scale(twice.x, i32(e.z) - 1), rank(x) > INFINITY);
}

fn tanh_f64(x: f64) -> f64 {
    // With t = e^2x - 1, it is t / (t + 2).
    let e = exponential(pair(2.0 * size_up_to(x, 32.0)));
    let t = add(ordered_sum(1.0, -unit(e.z)), e.xy);
    return odd(x, divide(t, add(t, pair(2.0 * unit(e.z)))).x);
}

// ---- Logarithms

// s = (m - 1) / (m + 1), for which ln m = 2 atanh s.
fn log_argument(m: vec2<f64>) -> vec2<f64> {
    let below = rounded(m.x - 1.0);
    let above = ordered_sum(2.0, below);
    return divide(ordered_sum(below, m.y), vec2(above.x, above.y + m.y));
}

// (2 atanh s - 2s - 2s³/3) / s⁵, where z = s².
fn log_series(z: f64) -> f64 {
    var p = z * 0.11725771221811145 + 0.11705988156500907;
    p = p * z + 0.13334813971292003;
    p = p * z + 0.15384594791762352;
    p = p * z + 0.1818181833699257;
    p = p * z + 0.2222222222164882;
    p = p * z + 0.2857142857142938;
    return p * z + 0.4;
}

// ln m to about 58 bits, for an m from `decompose`.
fn log_near_one(m: vec2<f64>) -> vec2<f64> {
    let s = log_argument(m);
    let z = s.x * s.x;
    return ordered_sum(2.0 * s.x, s.x * z * (z * log_series(z) + TWO_THIRDS_0) + 2.0 * s.y);
}

// ln(m * 2^e), from ln m.
fn with_exponent(log_of_m: vec2<f64>, e: f64) -> vec2<f64> {
    let total = ordered_sum(rounded(e * LN_2_0), log_of_m.x);
    return ordered_sum(total.x, total.y + (log_of_m.y + e * LN_2_1));
}

// ln(a * 2^doublings), for an `a` of at least 1.
fn log_of_pair(a: vec2<f64>, doublings: f64) -> f64 {
    let parts = decompose(a.x);
    let m = vec2(parts.x, a.y * unit(parts.y));
    return with_exponent(log_near_one(m), parts.y + doublings).x;
}

// A logarithm of `x`, from what it is if `x` is positive and finite.
fn logarithm(x: f64, ordinary: f64) -> f64 {
    let of_size = nan_if(select(ordinary, x, rank(x) >= INFINITY), has_sign(x));
    return select(of_size, from_words(SIGN | INFINITY, 0u), rank(x) == 0u);
}

fn log_f64(x: f64) -> f64 {
    let parts = decompose(x);
    return logarithm(x, with_exponent(log_near_one(pair(parts.x)), parts.y).x);
}

fn log2_f64(x: f64) -> f64 {
    let parts = decompose(x);
    let of_m = multiply(log_near_one(pair(parts.x)), vec2<f64>(LOG2_E_0, LOG2_E_1));
    let total = ordered_sum(parts.y, of_m.x);
    return logarithm(x, total.x + (total.y + of_m.y));
}

// ln |x| to about 65 bits, since `pow` magnifies its error by up to 745.
fn precise_log(x: f64) -> vec2<f64> {
    let parts = decompose(x);
    let s = log_argument(pair(parts.x));
    let z = multiply(s, s);
    let series = ordered_sum(TWO_THIRDS_0, z.x * log_series(z.x) + TWO_THIRDS_1);
    return with_exponent(add(2.0 * s, multiply(multiply(s, z), series)), parts.y);
}

fn pow_f64(x: f64, y: f64) -> f64 {
    // A larger `y` is even, and gives the same as this does.
    let size = size_up_to(y, 0x1p70);
    let p = multiply(precise_log(x), pair(negated_if(size, has_sign(y))));
    // The logarithm of zero or of an infinity is infinite, however small `y` is.
    let is_extreme = (rank(x) == 0u) | (rank(x) == INFINITY);
    let extreme = negated_if(1280.0, (rank(x) == 0u) != has_sign(y));
    let exponent = select(as_exponent(p.x), extreme, is_extreme);
    let e = exponential(vec2(exponent, select(0.0, p.y, is_below_power(exponent, 10))));

    let is_whole = (floor(size) == size) & !is_below_power(y, 0);
    let is_odd = is_whole & (2.0 * floor(0.5 * size) != size);
    let is_complex = has_sign(x) & !is_whole & !is_extreme;
    let power = negated_if(grown(e.xy, e.z), has_sign(x) & is_odd);
    let is_one = (rank(y) == 0u) | ((rank(x) == ONE) & !has_sign(x));
    return select(nan_if(power, is_complex | (max(rank(x), rank(y)) > INFINITY)), 1.0, is_one);
}

// ln(|x| + √square), where `square` is x² ± 1 for an |x| of up to 2^30. Beyond that it is ln 2|x|.
fn log_of_sum(x: f64, square: vec2<f64>) -> f64 {
    let is_moderate = is_below_power(x, 30);
    let total = select(pair(abs(x)), add(pair(size_up_to(x, 0x1p30)), root(square)), is_moderate);
    return select(log_of_pair(total, f64(!is_moderate)), abs(x), rank(x) >= INFINITY);
}

fn asinh_f64(x: f64) -> f64 {
    let a = pair(size_up_to(x, 0x1p30));
    return odd(x, log_of_sum(x, add(multiply(a, a), pair(1.0))));
}

fn acosh_f64(x: f64) -> f64 {
    let is_outside = has_sign(x) | (rank(x) < ONE);
    let a = select(size_up_to(x, 0x1p30), 1.0, is_outside);
    return nan_if(log_of_sum(x, multiply(pair(rounded(a - 1.0)), ordered_sum(a, 1.0))), is_outside);
}

fn atanh_f64(x: f64) -> f64 {
    let is_inside = rank(x) < ONE;
    let a = select(0.0, abs(x), is_inside);
    let ratio = add(pair(1.0), divide(pair(2.0 * a), ordered_sum(1.0, -a)));
    let beyond = from_words(select(0u, INFINITY, !is_inside), 0u);
    return nan_if(odd(x, 0.5 * log_of_pair(ratio, 0.0) + beyond), rank(x) > ONE);
}

// ---- Trigonometry

// Payne and Hanek's reduction. The angle is cut into four digits of base 2^24, and multiplied by
// only those digits of 2/π that reach from the units to the seventh place after the point.
fn reduce_large(angle: f64) -> vec3<f64> {
    let place = (i32(high(angle) >> 20u) - 1027) / 24 - 2;
    let whole = angle * power_of_two(-24 * place);
    let above = floor(whole * vec3<f64>(0x1p-24, 0x1p-48, 0x1p-72));
    let digits = vec4(whole, above) - vec4(above * 0x1p24, 0.0);
    var fraction = pair(0.0);
    var carry = 0.0lf;
    var column = 0.0lf;
    for (var at = place + 9; ; at--) {
        let window = vec4(
            TWO_OVER_PI[at], TWO_OVER_PI[at + 1], TWO_OVER_PI[at + 2], TWO_OVER_PI[at + 3]
        );
        column = dot(digits, vec4<f64>(window)) + carry;
        if at == place + 2 {
            break;
        }
        // Digits of either sign keep the fraction between -1/2 and 1/2.
        carry = round(column * 0x1p-24);
        fraction = add(pair(rounded(column - carry * 0x1p24)), fraction) * 0x1p-24;
    }
    let rest = multiply(fraction, vec2<f64>(2.0 * QUARTER_PI_0, 2.0 * QUARTER_PI_1));
    return vec3(rest, column - 4.0 * floor(0.25 * column));
}

// |x| as r + k * π/2, with |r| up to π/4. It gives the pair r, and k, less some multiple of 4.
fn reduce(x: f64) -> vec3<f64> {
    // Cody and Waite's reduction.
    let angle = size_up_to(x, 0x1p20);
    let k = round(angle * (0.5 / QUARTER_PI_0));
    let first = sum(rounded(angle - k * HALF_PI_0), rounded(k * -HALF_PI_1));
    let second = sum(first.x, rounded(k * -HALF_PI_2));
    var reduced = vec3(ordered_sum(second.x, first.y + second.y - k * HALF_PI_3), k);
    if !is_below_power(x, 20) & (rank(x) < INFINITY) {
        reduced = reduce_large(abs(x));
    }
    return reduced;
}

fn sine(r: vec2<f64>) -> vec2<f64> {
    let z = r.x * r.x;
    // (sin r - r) / r³
    var p = z * -7.586682497157786e-13 + 1.6058531370931902e-10;
    p = p * z - 2.505210623088241e-08;
    p = p * z + 2.755731921933466e-06;
    p = p * z - 0.0001984126984126506;
    p = p * z + 0.008333333333333331;
    p = p * z - 0.16666666666666666;
    return ordered_sum(r.x, z * (r.x * p - 0.5 * r.y) + r.y);
}

fn cosine(r: vec2<f64>) -> vec2<f64> {
    let z = r.x * r.x;
    // (cos r - 1 + r²/2) / r⁴
    var p = z * -1.1382611119025631e-11 + 2.087614597263508e-09;
    p = p * z - 2.755731727031051e-07;
    p = p * z + 2.480158729876295e-05;
    p = p * z - 0.0013888888888887395;
    p = p * z + 0.041666666666666664;
    let start = ordered_sum(1.0, -0.5 * z);
    return ordered_sum(start.x, start.y + (z * z * p - r.x * r.y));
}

// sin(|x| + quarters * π/2).
fn shifted_sine(x: f64, quarters: i32) -> f64 {
    let reduced = reduce(x);
    let quadrant = i32(reduced.z) + quarters;
    let size = select(sine(reduced.xy).x, cosine(reduced.xy).x, (quadrant & 1) != 0);
    return nan_if(negated_if(size, (quadrant & 2) != 0), rank(x) >= INFINITY);
}

fn sin_f64(x: f64) -> f64 {
    return odd(x, shifted_sine(x, 0));
}

fn cos_f64(x: f64) -> f64 {
    return shifted_sine(x, 1);
}

fn tan_f64(x: f64) -> f64 {
    let reduced = reduce(x);
    let s = sine(reduced.xy);
    let c = cosine(reduced.xy);
    let is_turned = (i32(reduced.z) & 1) != 0;
    let ratio = divide(select(s, -c, is_turned), select(c, s, is_turned));
    return odd(x, nan_if(ratio.x, rank(x) >= INFINITY));
}

// The angle of the point (x, y), or of (-x, y) if it `is_leftward`. Neither is negative.
fn direction(y: vec2<f64>, x: vec2<f64>, is_leftward: bool) -> f64 {
    let is_steep = y.x > x.x;
    let short = select(y, x, is_steep);
    let long = select(x, y, is_steep);
    // Past π/8, measure from π/4 instead.
    let is_far = short.x > 0.41421356237309503 * long.x;
    let rise = select(short, add(short, -long), is_far);
    let t = divide(rise, select(long, add(short, long), is_far));
    let z = t.x * t.x;
    // (atan t - t) / t³
    var p = z * 0.01628357235648259 - 0.0345685906686069;
    p = p * z + 0.045515165635903104;
    p = p * z - 0.052304374642516874;
    p = p * z + 0.05878926715756726;
    p = p * z - 0.066664246872465;
    p = p * z + 0.07692296363979952;
    p = p * z - 0.09090908753118594;
    p = p * z + 0.11111111105147764;
    p = p * z - 0.14285714285659748;
    p = p * z + 0.19999999999999804;
    p = p * z - 0.3333333333333333;
    let forward = vec2(t.x, z * (t.x * p - t.y) + t.y);
    let rest = select(forward, -forward, is_steep != is_leftward);
    let rightward = select(select(0, 2, is_steep), 1, is_far);
    let eighths = f64(select(rightward, 4 - rightward, is_leftward));
    let total = ordered_sum(rounded(eighths * QUARTER_PI_0), rest.x);
    return total.x + (total.y + (rest.y + eighths * QUARTER_PI_1));
}

// √(1 - a²), without cancellation near 1.
fn other_leg(a: f64) -> vec2<f64> {
    return root(multiply(ordered_sum(1.0, -a), ordered_sum(1.0, a)));
}

fn asin_f64(x: f64) -> f64 {
    let a = size_up_to(x, 1.0);
    return nan_if(odd(x, direction(pair(a), other_leg(a), false)), rank(x) > ONE);
}

fn acos_f64(x: f64) -> f64 {
    let a = size_up_to(x, 1.0);
    return nan_if(direction(other_leg(a), pair(a), has_sign(x)), rank(x) > ONE);
}

fn atan_f64(x: f64) -> f64 {
    return odd(x, direction(pair(size_up_to(x, 0x1p70)), pair(1.0), false));
}

// The exponent from `decompose`, but far out of range for zero and for an infinity.
fn extended_exponent(x: f64, of_zero: i32) -> i32 {
    return select(select(i32(decompose(x).y), 5000, rank(x) == INFINITY), of_zero, rank(x) == 0u);
}

fn atan2_f64(y: f64, x: f64) -> f64 {
    // Of two zeros, `y` counts as the smaller.
    let exponent = clamp(extended_exponent(y, -10000) - extended_exponent(x, -5000), -2000, 100);
    // A tiny angle is in proportion to the slope, so it is found for a larger one and scaled back.
    let moderate = max(exponent, -100);
    let rise = decompose(y).x * power_of_two(moderate);
    let angle = direction(pair(rise), pair(decompose(x).x), has_sign(x));
    let size = scale(angle, select(exponent - moderate, 0, has_sign(x)));
    return nan_if(negated_if(size, has_sign(y)), max(rank(x), rank(y)) > INFINITY);
}

fn radians_f64(x: f64) -> f64 {
    return x * (QUARTER_PI_0 / 45.0);
}

fn degrees_f64(x: f64) -> f64 {
    return x * (45.0 / QUARTER_PI_0);
}
