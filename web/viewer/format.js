/* Numbers, spelled as the text reports spell them. */

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const SIZE_PREFIXES = "kMGTPE";

/** @param {number} count */
export function formatCount(count) {
  return GROUPED.format(count);
}

/** @param {number} ns */
export function formatDuration(ns) {
  if (ns >= 1e9) return `${(ns / 1e9).toFixed(2)} s`;
  if (ns >= 1e6) return `${(ns / 1e6).toFixed(1)} ms`;
  return `${(ns / 1e3).toFixed(0)} µs`;
}

/** @param {number} bytes */
function formatSize(bytes) {
  if (bytes < 1000) return `${Math.round(bytes)} B`;

  let size = bytes / 1000;
  let prefix = 0;
  for (; size >= 999.95 && prefix < SIZE_PREFIXES.length - 1; prefix++) size /= 1000;
  return `${size.toFixed(1)} ${SIZE_PREFIXES[prefix]}B`;
}

/**
 * @param {number} value
 * @param {'count' | 'nanoseconds' | 'bytes'} unit
 */
export function formatAmount(value, unit) {
  if (unit === "nanoseconds") return formatDuration(value);
  return unit === "bytes" ? formatSize(value) : formatCount(value);
}

/**
 * Never rounds something to nothing, or a part to the whole.
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  return `${(part < whole ? Math.min(percent, 99.9) : percent).toFixed(1)}%`;
}

/**
 * A diff's change, with its sign.
 * @param {number} amount a difference of totals in `unit`, or of shares if `unit` is null
 * @param {'count' | 'nanoseconds' | 'bytes' | null} unit
 */
export function formatChange(amount, unit) {
  const size = Math.abs(amount);
  const sign = amount > 0 ? "+" : amount < 0 ? "-" : "";
  return sign + (unit ? formatAmount(size, unit) : `${(100 * size).toFixed(1)}%`);
}
