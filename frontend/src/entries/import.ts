/** Sends an archive in parts, then submits the form that imports it. */

import { Uploader } from "../sync/upload";
import { byId, setText, showMessage } from "../ui/dom";

const form = byId<HTMLFormElement>("import");
const [bar, button] = [byId<HTMLProgressElement>("bar"), byId<HTMLButtonElement>("send")];
const showProgress = (bytes: number) => {
  bar.value = bytes;
  setText("status", "Sending…");
};
const uploader = new Uploader(showProgress, (message) => setText("status", message));

async function upload(file: File): Promise<void> {
  byId<HTMLInputElement>("identity").value = `${file.name}/${file.size}/${file.lastModified}`;
  const requestFor = (offset: number, part = new ArrayBuffer(0)): [string, FormData] => {
    const body = new FormData(form);
    body.set("size", String(file.size));
    body.set("offset", String(offset));
    body.set("part", new Blob([part]), "part");
    return [form.dataset.parts ?? "", body];
  };
  showMessage("error", "");
  [button.disabled, bar.hidden, bar.max] = [true, false, file.size];
  showProgress(0);
  // An empty part asks how much of this file the server has already.
  const { received } = await uploader.post<{ received: number }>(...requestFor(0));
  await uploader.send(file, { received, part_bytes: Number(form.dataset.partBytes) }, requestFor);
  setText("status", "Sent.");
  form.submit();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const file = byId<HTMLInputElement>("file").files?.[0];
  if (!file) return;
  upload(file).catch((error: Error) => {
    showMessage("error", error.message);
    setText("status", "");
    button.disabled = false;
  });
});
