from ..progress import Progress as Progress
