// How the pages word progress, sizes and times.

export function percent(share) {
  return `${Math.floor(share * 100)}\u00a0%`;
}

export function timeLeft(seconds) {
  if (seconds < 55) return `about ${Math.max(5, Math.ceil(seconds / 5) * 5)} s left`;
  const minutes = Math.round(seconds / 60);
  return minutes < 60 ? `about ${minutes} min left` : `about ${Math.floor(minutes / 60)} h ${minutes % 60} min left`;
}

export function pace(done, secondsLeft) {
  return Number.isFinite(secondsLeft) ? `${percent(done)} · ${timeLeft(secondsLeft)}` : percent(done);
}

/** In steps of 1024, as the templates' `filesizeformat` has them. */
export function size(bytes) {
  const step = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${(bytes / 1024 ** step).toFixed(step ? 1 : 0)}\u00a0${["bytes", "KB", "MB", "GB", "TB"][step]}`;
}

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function localTime(moment) {
  return new Date(moment).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

export function showLocalTimes(root = document) {
  for (const time of root.querySelectorAll("time[datetime]")) time.textContent = localTime(time.dateTime);
}
