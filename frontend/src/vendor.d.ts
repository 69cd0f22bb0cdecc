declare module "plotly.js-basic-dist-min" {
  import * as Plotly from "plotly.js";
  export default Plotly;
}

declare module "swagger-ui-dist/swagger-ui-bundle.js" {
  import { SwaggerUIBundle } from "swagger-ui-dist";
  export default SwaggerUIBundle;
}
