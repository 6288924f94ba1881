"""A client for gatord-mock. The pytest fixture `gatord` is in `gatord_mock.plugin`."""

from .client import Client, Failure, ServerError
from .program import Program
from .report import Agent, Finding, Layer, Reason, Report, Series
from .server import Server
from .session import Session

__all__ = [
    "Agent",
    "Client",
    "Failure",
    "Finding",
    "Layer",
    "Program",
    "Reason",
    "Report",
    "Series",
    "Server",
    "ServerError",
    "Session",
]
