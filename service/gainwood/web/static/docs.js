// The API's page, /docs: Swagger UI, with what it lacks for keyboards and screen readers.

const domNode = document.querySelector("#swagger-ui");

function mend() {
  const each = (selector, change) => domNode.querySelectorAll(selector).forEach(change);
  each(":is(select, textarea, input):not([aria-label], [id], [placeholder])", (control) => {
    const row = control.closest("[data-param-name], [data-property-name]");
    control.ariaLabel = row?.dataset.paramName ?? row?.dataset.propertyName ?? "Request body";
  });
  each("button a[href]", (link) => link.removeAttribute("href")); // The button writes the same address.
  each(".copy-to-clipboard > button:not([aria-label])", (copy) => (copy.ariaLabel = "Copy"));
  each("pre.microlight:not([tabindex])", (code) => (code.tabIndex = 0));
}

new MutationObserver(mend).observe(domNode, { childList: true, subtree: true });
SwaggerUIBundle({
  domNode,
  url: "openapi.json",
  deepLinking: true,
  showCommonExtensions: true,
  defaultModelsExpandDepth: 0,
  syntaxHighlight: { theme: "tomorrow-night" },
  validatorUrl: null,
});
