// Rendered Markdown. The HTML in it comes from the notebook, so only harmless markup is kept.
import purifier from "./lib/dompurify.mjs";
import { typeset } from "./math.js";
import { ask } from "./service.js";
import { isScratch, session } from "./session.js";
import { ref, watchPostEffect } from "./vue.js";

// Nothing that could take input, or dress itself up as a part of the page.
const ALLOWED = {
  USE_PROFILES: { html: true },
  FORBID_TAGS: ["style", "form", "input", "button", "select", "textarea", "dialog"],
  FORBID_ATTR: ["style", "id", "name", "srcset", "popover", "background"],
  ADD_URI_SAFE_ATTR: ["src"],
  RETURN_DOM_FRAGMENT: true,
};

function tidy(fragment) {
  for (const element of fragment.querySelectorAll("[class]")) {
    const [isMath, displayMode] = [element.matches(".math"), element.matches("div")];
    element.removeAttribute("class");
    if (isMath) typeset(element, displayMode);
  }
  for (const link of fragment.querySelectorAll("a[href]"))
    Object.assign(link, { target: "_blank", rel: "noopener" });
}

async function show(image, attachments) {
  const address = image.getAttribute("src");
  if (address.startsWith("data:")) return;
  image.removeAttribute("src");
  image.alt ||= address;
  const name = decodeURIComponent(address);
  if (name.startsWith("attachment:"))
    image.src = attachments?.[name.slice("attachment:".length)] ?? "";
  else if (!/^\w+:|^\/\//.test(name)) {
    const folder = isScratch() ? "" : session.path.replace(/[^/]*$/, "");
    image.src = await ask("picture", { path: folder + name });
  }
}

export default {
  props: ["html", "attachments"],
  template: `<div ref="host" class="markdown"></div>`,
  setup(props) {
    const host = ref();
    watchPostEffect(() => {
      const fragment = purifier.sanitize(props.html ?? "", ALLOWED);
      tidy(fragment);
      // A picture that cannot be had shows its description.
      for (const image of fragment.querySelectorAll("img[src]"))
        show(image, props.attachments).catch(() => {});
      host.value.replaceChildren(fragment);
    });
    return { host };
  },
};
