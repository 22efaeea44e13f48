// Ties the video to its timeline and to links of the form #t=SECONDS, which also work from outside the page.

export function connectPlayer(video) {
  const timeline = document.querySelector("#timeline");
  const length = Number(timeline.dataset.length);

  function seekTo(hash) {
    const seconds = Number.parseFloat(new URLSearchParams(hash.slice(1)).get("t"));
    if (Number.isFinite(seconds)) video.currentTime = seconds;
  }

  for (const link of document.querySelectorAll("a[href^='#t=']")) {
    link.addEventListener("click", () => {
      seekTo(link.hash);
      video.scrollIntoView({ block: "nearest", behavior: "smooth" });
      video.play().catch(() => {}); // paused again before it began
    });
  }
  timeline.addEventListener("click", ({ clientX }) => {
    const { left, width } = timeline.getBoundingClientRect();
    video.currentTime = ((clientX - left) / width) * length;
  });
  video.addEventListener("timeupdate", () => {
    const place = `${(video.currentTime / length) * 100}%`;
    for (const end of ["x1", "x2"]) timeline.querySelector("#playhead").setAttribute(end, place);
  });
  window.addEventListener("hashchange", () => seekTo(location.hash));
  seekTo(location.hash);
}
