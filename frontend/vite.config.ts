import { gzipSync } from "node:zlib";
import react from "@vitejs/plugin-react";
import { defineConfig, type Plugin } from "vite";

/** Writes the compressed copies that the server sends. */
const compress: Plugin = {
  name: "compress",
  async writeBundle({ dir }, bundle) {
    for (const name of Object.keys(bundle).filter((name) => /^assets\/.*\.(js|css)$/.test(name))) {
      await this.fs.writeFile(`${dir}/${name}.gz`, gzipSync(await this.fs.readFile(`${dir}/${name}`)));
    }
  },
};

/** A first page comes in two files rather than a dozen: what the API reference needs too, and the rest. */
const groups = [
  { name: "session", test: /src\/api\/session\.ts$/ },
  { name: "app", test: /src\/(app\/App\.tsx|styles\/index\.css)$|node_modules\/react-dom\// },
];

export default defineConfig({
  // Relative to `<base>`, so that one build works under any path prefix.
  base: "./",
  plugins: [react(), compress],
  resolve: { tsconfigPaths: true },
  build: {
    // The Content-Security-Policy allows no fonts from data: addresses.
    assetsInlineLimit: 0,
    // Plotly and Swagger UI are each one large file, loaded only by the pages that need them.
    chunkSizeWarningLimit: 1800,
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    rolldownOptions: {
      input: ["index.html", "docs.html"],
      output: { codeSplitting: { groups } },
    },
  },
  server: { proxy: { "/api/": { target: "http://127.0.0.1:8000" } } },
});
