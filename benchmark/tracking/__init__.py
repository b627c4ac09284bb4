"""Logging finished work to MLflow."""
