/** No page can fill in a file field, so a form that has one is sent from here, and stays as it is where it fails. */
import { pageIn } from "./requests.ts";

/** What `kitbag publish` would not send either. It must not leave this machine. */
const NOT_SENT = /(^|\/)(\.git|node_modules|\.venv|\.env(?!.*(example|sample|template))[^/]*)(\/|$)/;

export function keepChosenFiles(form: HTMLFormElement, onNewPage: () => void): void {
  const inputs = [...form.querySelectorAll<HTMLInputElement>("input[type=file]")];
  for (const input of inputs)
    input.addEventListener("change", () => {
      for (const other of inputs) if (other !== input) other.value = "";
    });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const body = new FormData();
    for (const [name, value] of new FormData(form))
      if (typeof value === "string" || !NOT_SENT.test(value.webkitRelativePath)) body.append(name, value);
    const button = form.querySelector("button");
    button?.setAttribute("disabled", "");
    const response = await fetch(form.action, { method: "POST", body }).catch(() => undefined);
    button?.removeAttribute("disabled");
    if (response?.redirected) return location.assign(response.url);
    const page = response && (await pageIn(response));
    if (page && response.ok) {
      document.querySelector("main")?.replaceChildren(...(page.querySelector("main")?.childNodes ?? []));
      return onNewPage();
    }
    const notice = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert" });
    notice.append(
      page?.querySelector(".lead")?.textContent ??
        "It could not be sent. If a file has changed, choose it again.",
    );
    document.getElementById("outcome")?.replaceChildren(page?.querySelector("[role=alert]") ?? notice);
    scrollTo(0, 0);
  });
}
