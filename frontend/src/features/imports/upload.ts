import { API_ROOT, ApiError } from "@/api/client";
import { createStore } from "@/lib/store";
import type { PickedFile } from "./files";

interface UploadProgress {
  files: number;
  sent: number;
  total: number;
  stop: () => void;
}

/** The upload under way. It goes on while the user looks at other pages. */
export const currentUpload = createStore<UploadProgress | null>(null);

/** Sends the files to be imported. With XMLHttpRequest, because `fetch` does not report how much it has sent. */
export function upload(files: readonly PickedFile[], fields: Record<string, string>): Promise<void> {
  if (files.length === 0) return Promise.reject(new Error("There are no files in what was chosen."));
  const form = new FormData();
  for (const [name, text] of Object.entries(fields)) if (text.trim()) form.append(name, text.trim());
  for (const { path, file } of files) form.append("files", file, path);

  const request = new XMLHttpRequest();
  const total = files.reduce((sum, { file }) => sum + file.size, 0);
  const report = (share: number) =>
    currentUpload.set({ files: files.length, sent: share * total, total, stop: () => request.abort() });
  const warnOnLeaving = (event: Event) => event.preventDefault();
  window.addEventListener("beforeunload", warnOnLeaving);
  report(0);
  return new Promise<void>((resolve, reject) => {
    request.open("POST", `${API_ROOT}/imports`);
    request.responseType = "json";
    request.upload.onprogress = (event) => report(event.loaded / event.total);
    request.onload = () =>
      request.status === 202 ? resolve() : reject(new ApiError(request.status, request.response));
    request.onabort = () => resolve();
    request.onerror = () =>
      reject(new Error("The upload broke off: the server went away, or a file changed while it was read."));
    request.send(form);
  }).finally(() => {
    window.removeEventListener("beforeunload", warnOnLeaving);
    currentUpload.set(null);
  });
}
