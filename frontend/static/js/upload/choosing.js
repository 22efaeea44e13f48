// Finds the recordings among what was chosen or dropped, and puts them in the recorder's order.

// What recorders leave beside their videos. A list of video suffixes would not do: DICOM files have none.
const NO_VIDEO = /(^|\/)(\.|DICOMDIR$)|\.(jpe?g|png|bmp|tiff?|gif|heic|thm|lrv|xml|json|txt|csv|log|pdf|html?|ini|inf|db|bin|bdmv?|cl?pi|mpls?|ifo|bup|srt|wav|mp3|exe|dll|zip)$/i;
const byNumbers = new Intl.Collator("en", { numeric: true }).compare;
const withoutSuffix = (path) => path.replace(/\.[a-z]\w*$/i, "");

/** Part 2 comes before part 10, and "case.mp4" before "case (1).mp4". */
export const inRecordersOrder = (a, b) => byNumbers(withoutSuffix(a.path), withoutSuffix(b.path));

export const mayBeVideo = (path) => !NO_VIDEO.test(path);

/** A lone file is always taken: the server judges it by its content. So is an empty one, which may be a lost part. */
export function recordings(chosen) {
  return chosen.length === 1 ? chosen : chosen.filter(({ path }) => mayBeVideo(path));
}

export function picked(input) {
  return [...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));
}

export async function dropped({ items }) {
  const files = [...items].filter(({ kind }) => kind === "file");
  const found = files.map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()]; // neither can be had after the event
    return entry?.isDirectory ? within(entry) : [{ file, path: file.name }];
  });
  return (await Promise.all(found)).flat();
}

async function within(entry) {
  if (entry.isFile) return [{ file: await new Promise((...ends) => entry.file(...ends)), path: entry.fullPath.slice(1) }];
  const reader = entry.createReader();
  const found = [];
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    found.push(...(await Promise.all(some.map(within))).flat());
  }
  return found;
}
