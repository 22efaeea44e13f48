// Formats numbers, sizes and times for display. A figure that was not measured is a dash, never 0.

export function formatPercent(fraction) {
  return `${Math.floor(fraction * 100)}\u00a0%`;
}

export function formatTimeLeft(seconds) {
  if (seconds < 55) return `about ${Math.max(5, Math.ceil(seconds / 5) * 5)} s left`;
  const minutes = Math.round(seconds / 60);
  return minutes < 60 ? `about ${minutes} min left` : `about ${Math.floor(minutes / 60)} h ${minutes % 60} min left`;
}

export function formatProgress(done, secondsLeft) {
  return Number.isFinite(secondsLeft) ? `${formatPercent(done)} · ${formatTimeLeft(secondsLeft)}` : formatPercent(done);
}

/** Formats a byte count in steps of 1024, like Django's `filesizeformat`. */
export function formatSize(bytes) {
  const step = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${(bytes / 1024 ** step).toFixed(step ? 1 : 0)}\u00a0${["bytes", "KB", "MB", "GB", "TB"][step]}`;
}

export function pluralize(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function formatLocalTime(timestamp) {
  return new Date(timestamp).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

export function showLocalTimes(root = document) {
  for (const time of root.querySelectorAll("time[datetime]")) time.textContent = formatLocalTime(time.dateTime);
}

export const MISSING = "–";
export const GAP_LABELS = { outside: "Outside the body", no_picture: "No picture" };

const pad2 = (number) => String(number).padStart(2, "0");

export function formatClock(seconds, tenths = false) {
  const totalTenths = Math.floor(seconds * 10 + 1e-6);
  const [hour, minute, second] = [totalTenths / 36000, (totalTenths / 600) % 60, (totalTenths / 10) % 60].map(Math.floor);
  return `${hour ? `${hour}:${pad2(minute)}` : minute}:${pad2(second)}${tenths ? `.${totalTenths % 10}` : ""}`;
}

/** Parses "75", "1:15.5" or "0:01:15,5" as seconds. Returns NaN for anything else. */
export function parseClock(text) {
  const normalized = text.trim().replace(",", ".");
  if (!/^(\d+:){0,2}\d+(\.\d*)?$/.test(normalized)) return NaN;
  return normalized.split(":").reduce((sum, part) => sum * 60 + Number(part), 0);
}

export function formatTimeRange({ start_s, end_s }) {
  const brief = end_s - start_s < 10;
  return `${formatClock(start_s, brief)}\u2009–\u2009${formatClock(end_s, brief)}`;
}

export function formatDuration(seconds) {
  if (seconds < 59.5) return `${Number(seconds.toFixed(seconds < 20 ? 1 : 0))}\u00a0s`;
  const whole = Math.round(seconds);
  const parts = [[Math.floor(whole / 3600), "h"], [Math.floor(whole / 60) % 60, "min"], [whole < 600 && whole % 60, "s"]];
  return parts.filter(([number]) => number).map((part) => part.join("\u00a0")).join(" ");
}

export function formatShare(part) {
  if (part === null) return MISSING;
  if (part > 0 && part < 0.0005) return "<\u00a00.1\u00a0%";
  return `${(part * 100).toFixed(part && part < 0.0995 ? 1 : 0)}\u00a0%`;
}

export const clamp = (value, min, max) => Math.max(min, Math.min(value, max));
