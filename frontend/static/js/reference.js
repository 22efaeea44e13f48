// Shows the API's schema with Swagger UI, whose script is loaded before this one.

import { csrfHeader } from "./api.js";

const domNode = document.querySelector("#reference");
const hidden = () => null; // the page has its own heading, and the login stands in for a token

SwaggerUIBundle({
  domNode,
  url: domNode.dataset.schema,
  validatorUrl: null, // or it would send the schema to swagger.io
  docExpansion: "none",
  defaultModelsExpandDepth: -1,
  deepLinking: true,
  plugins: [() => ({ components: { InfoContainer: hidden, AuthorizeBtnContainer: hidden, authorizeOperationBtn: hidden } })],
  requestInterceptor: (request) => ({ ...request, headers: { ...request.headers, ...csrfHeader() } }),
  showMutatedRequest: false,
});
