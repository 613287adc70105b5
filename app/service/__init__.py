"""The web service: the only code that imports FastAPI, Starlette or uvicorn."""
