/* Whether a change may be the luck of sampling. src/analysis/diff/noise.c explains the test. */

/** @typedef {{total: number, samples: number}} Evidence a side's weight and effective samples */

const MIN_EVIDENCE = 20.25;
const MAX_SAMPLES = 1e12;

/**
 * @param {number} seen
 * @param {number} expected
 */
function deviance(seen, expected) {
  return 2 * ((seen > 0 ? seen * Math.log(seen / expected) : 0) - seen + expected);
}

/** @type {(count0: number, exposure0: number, count1: number, exposure1: number) => number} */
const evidence = (count0, exposure0, count1, exposure1) => {
  const rate = (count0 + count1) / (exposure0 + exposure1);
  return deviance(count0, rate * exposure0) + deviance(count1, rate * exposure1);
};

/**
 * @param {[Evidence, Evidence]} sides
 * @param {number} before
 * @param {number} after
 * @param {boolean} absolute
 */
function isNoise([first, second], before, after, absolute) {
  if (!first.total || !second.total) return false;
  if (first.samples === Infinity && second.samples === Infinity) return false;

  const n0 = Math.min(first.samples, MAX_SAMPLES);
  const n1 = Math.min(second.samples, MAX_SAMPLES);
  const k0 = (before / first.total) * n0;
  const k1 = (after / second.total) * n1;
  if (absolute) return evidence(k0, n0 / first.total, k1, n1 / second.total) < MIN_EVIDENCE;
  return evidence(k0, n0, k1, n1) + evidence(n0 - k0, n0, n1 - k1, n1) < MIN_EVIDENCE;
}

/**
 * A filter is taken to keep as large a share of the samples as of the weight.
 * @param {import('./payload.js').Side | undefined} side
 * @param {number} kept
 * @returns {Evidence}
 */
function keptPart(side, kept) {
  const samples = side?.effectiveSamples ? side.effectiveSamples * (kept / side.total) : Infinity;
  return { total: kept, samples };
}

/**
 * @param {import('./payload.js').Description['measures'][number]} measure
 * @param {{kept: number, keptBefore: number}} totals
 * @param {number} before
 * @param {number} after
 * @param {boolean} absolute
 */
export function changeBetween(measure, { kept, keptBefore }, before, after, absolute) {
  /** @type {[Evidence, Evidence]} */
  const sides = [keptPart(measure.before, keptBefore), keptPart(measure, kept)];
  return {
    amount: absolute ? after - before : after / (kept || 1) - before / (keptBefore || 1),
    isNoise: isNoise(sides, before, after, absolute),
  };
}
