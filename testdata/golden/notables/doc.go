package notables
