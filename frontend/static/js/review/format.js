// How the page writes moments, lengths and shares. A figure that was not measured is a dash, never 0.

export const MISSING = "–";
export const GAPS = { outside: "Outside the body", no_picture: "No picture" };

const two = (number) => String(number).padStart(2, "0");

export function clock(seconds, tenths = false) {
  const all = Math.floor(seconds * 10 + 1e-6);
  const [hour, minute, second] = [all / 36000, (all / 600) % 60, (all / 10) % 60].map(Math.floor);
  return `${hour ? `${hour}:${two(minute)}` : minute}:${two(second)}${tenths ? `.${all % 10}` : ""}`;
}

/** Seconds, from "75", "1:15.5" or "0:01:15,5"; NaN from anything else. */
export function parseClock(text) {
  const written = text.trim().replace(",", ".");
  if (!/^(\d+:){0,2}\d+(\.\d*)?$/.test(written)) return NaN;
  return written.split(":").reduce((sum, part) => sum * 60 + Number(part), 0);
}

export function when({ start_s, end_s }) {
  const brief = end_s - start_s < 10;
  return `${clock(start_s, brief)}\u2009–\u2009${clock(end_s, brief)}`;
}

export function length(seconds) {
  if (seconds < 59.5) return `${Number(seconds.toFixed(seconds < 20 ? 1 : 0))}\u00a0s`;
  const whole = Math.round(seconds);
  const parts = [[Math.floor(whole / 3600), "h"], [Math.floor(whole / 60) % 60, "min"], [whole < 600 && whole % 60, "s"]];
  return parts.filter(([number]) => number).map((part) => part.join("\u00a0")).join(" ");
}

export function share(part) {
  if (part === null) return MISSING;
  if (part > 0 && part < 0.0005) return "<\u00a00.1\u00a0%";
  return `${(part * 100).toFixed(part && part < 0.0995 ? 1 : 0)}\u00a0%`;
}

export const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
