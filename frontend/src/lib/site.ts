/** Where the server is, with any path prefix of a proxy's and no closing slash. The server sets `<base>`. */
export const SITE_ROOT = document.baseURI.replace(/\/$/, "");

// Under a `<base>`, Plotly ties its clipping paths to the page's address, which changes with every zoom.
const icon = document.querySelector<HTMLLinkElement>("link[rel=icon]");
icon?.setAttribute("href", icon.href);
document.querySelector("base")?.remove();
