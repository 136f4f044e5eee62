"""What shoal can be asked to do, a folder for each subject. The API and the routes call these."""
