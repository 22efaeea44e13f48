// How the pages word progress and dates.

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

export function showLocalTimes() {
  for (const time of document.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}
